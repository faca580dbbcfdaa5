//! Names the axes. A map's coordinates mean nothing by themselves, so two or three axes are only arrows in a
//! corner; a single axis has ticks, to tell it from the band's thickness.

use crate::drawing::font;
use crate::drawing::shapes::{Anchor, Position, Shape, TEXT_SIZE, Text, add};
use crate::picture::Picture;
use crate::scale::Scale;
use crate::view;

const ARROW: f32 = 150.0;
const SHORT_ARROW: f32 = 95.0;
const TICK: f32 = 10.0;

/// From a line to the middle of its text.
const OFFSET: f32 = 0.85 * TEXT_SIZE;

/// The room that the axes need to the left of the points, and below them.
pub(crate) fn gutters(picture: &Picture<'_>) -> [f32; 2] {
    match picture.axes.len() {
        1 => [0.0, 4.0 * OFFSET],
        2 => [1.5 * OFFSET; 2],
        _ => [0.0, 1.5 * SHORT_ARROW + 3.0 * OFFSET],
    }
}

/// `corner` is the bottom left of the gutters, and `span` the points' left and right.
pub(crate) fn draw(picture: &Picture<'_>, corner: Position, span: [f32; 2]) -> Vec<Shape> {
    let names =
        picture.axes.iter().map(|&axis| font::shortened(&picture.axis_names[axis])).collect::<Vec<_>>();
    match picture.axes[..] {
        [axis] => {
            let (low, high) = view::bounds(picture.coordinates(axis).map(f64::from));
            ruler(&names[0], Scale::between(low, high), span, corner[1] - 2.7 * OFFSET)
        }
        [_, _] => two_arrows(&names, add(corner, [OFFSET / 2.0, -OFFSET / 2.0])),
        _ => three_arrows(&names, corner),
    }
}

fn ruler(name: &str, scale: Scale, [left, right]: [f32; 2], y: f32) -> Vec<Shape> {
    let title = Text::new(name, [left.midpoint(right), y + TICK + 2.6 * OFFSET], Anchor::Middle);
    let mut shapes = vec![Shape::line([left - 1.0, y], [right + 1.0, y]), Shape::Text(title)];
    for tick in scale.ticks() {
        let x = left + tick.fraction * (right - left);
        shapes.push(Shape::line([x, y], [x, y + TICK]));
        shapes.push(Shape::Text(Text::new(tick.text, [x, y + TICK + OFFSET], Anchor::Middle)));
    }
    shapes
}

fn two_arrows(names: &[String], origin: Position) -> Vec<Shape> {
    let across = Text::new(&names[0], add(origin, [0.0, OFFSET]), Anchor::Start);
    let up = Text { is_vertical: true, ..Text::new(&names[1], add(origin, [-OFFSET, 0.0]), Anchor::Start) };
    let arrows = [[ARROW, 0.0], [0.0, -ARROW]].map(|step| Shape::arrow(origin, add(origin, step)));
    arrows.into_iter().flatten().chain([across, up].map(Shape::Text)).collect()
}

fn three_arrows(names: &[String], corner: Position) -> Vec<Shape> {
    let directions = view::directions(3);
    let steps: Vec<Position> =
        directions.iter().map(|&[x, y]| [x as f32 * SHORT_ARROW, -y as f32 * SHORT_ARROW]).collect();
    let half = |axis: usize| font::width(&names[axis], TEXT_SIZE) / 2.0;
    let origin = add(corner, [(half(2) - steps[2][0]).max(half(1)), -steps[2][1] - OFFSET]);
    let tips: Vec<Position> = steps.iter().map(|&step| add(origin, step)).collect();
    let texts = [
        Text::new(&names[0], add(tips[0], [OFFSET / 3.0, 0.0]), Anchor::Start),
        Text::new(&names[1], add(tips[1], [0.0, -OFFSET]), Anchor::Middle),
        Text::new(&names[2], add(tips[2], [0.0, OFFSET]), Anchor::Middle),
    ];
    tips.iter().flat_map(|&tip| Shape::arrow(origin, tip)).chain(texts.map(Shape::Text)).collect()
}
