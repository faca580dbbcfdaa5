//! What a parsed SVG holds.

use ab_glyph::{Font, FontRef};
use nearfold_plot::{Format, Picture};
use roxmltree::{Document, Node};

use crate::written;

#[derive(Clone, Debug, PartialEq)]
pub struct Circle {
    pub centre: [f32; 2],
    pub radius: f32,
    pub fill: String,
}

#[derive(Debug)]
pub struct Label {
    pub text: String,
    pub size: f32,
    /// The left, top, right and bottom of its digits and capitals.
    pub bounds: [f32; 4],
    pub is_on_map: bool,
}

pub struct Drawn {
    pub size: [f32; 2],
    /// The circles of each panel, from the back.
    pub panels: Vec<Vec<Circle>>,
    /// The other circles.
    pub discs: Vec<Circle>,
    pub labels: Vec<Label>,
    pub polygon_fills: Vec<String>,
    /// The colours along a bar.
    pub stops: Vec<String>,
    pub bars: usize,
}

fn number(node: Node<'_, '_>, name: &str) -> f32 {
    node.attribute(name).unwrap().parse().unwrap()
}

fn circles(group: Node<'_, '_>) -> Vec<Circle> {
    let circle = |node: Node<'_, '_>| Circle {
        centre: [number(node, "cx"), number(node, "cy")],
        radius: number(node, "r"),
        fill: node.attribute("fill").unwrap().to_owned(),
    };
    group.children().filter(|node| node.has_tag_name("circle")).map(circle).collect()
}

fn label(node: Node<'_, '_>) -> Label {
    let font = FontRef::try_from_slice(include_bytes!("../../font/OpenSans-subset.ttf")).unwrap();
    let (text, size) = (node.text().unwrap_or_default().to_owned(), number(node, "font-size"));
    let units: f32 = text.chars().map(|character| font.h_advance_unscaled(font.glyph_id(character))).sum();
    let (length, half) = (units * size / font.units_per_em().unwrap(), 0.357 * size);
    let before = match node.attribute("text-anchor") {
        Some("middle") => length / 2.0,
        Some(_) => length,
        None => 0.0,
    };
    let (x, y) = (number(node, "x"), number(node, "y") - half);
    let bounds = match node.has_attribute("transform") {
        true => [x - half, y + before - length, x + half, y + before],
        false => [x - before, y - half, x - before + length, y + half],
    };
    let is_on_map = node.prev_sibling_element().is_some_and(|halo| halo.has_attribute("stroke"));
    Label { text, size, bounds, is_on_map }
}

impl Label {
    pub fn covers(&self, [x, y]: [f32; 2]) -> bool {
        (self.bounds[0]..self.bounds[2]).contains(&x) && (self.bounds[1]..self.bounds[3]).contains(&y)
    }
}

impl Drawn {
    pub fn of(picture: Picture<'_>) -> Self {
        Self::parse(&written(&picture, Format::Svg))
    }

    pub fn parse(file: &[u8]) -> Self {
        let document = Document::parse(str::from_utf8(file).unwrap()).unwrap();
        let named = |tag: &'static str| document.descendants().filter(move |node| node.has_tag_name(tag));
        let with_id = |start: &'static str| {
            document
                .descendants()
                .filter(move |node| node.attribute("id").is_some_and(|id| id.starts_with(start)))
        };
        let paper = with_id("paper").next().unwrap();
        Self {
            size: [number(paper, "width"), number(paper, "height")],
            panels: with_id("points").map(circles).collect(),
            discs: with_id("key").flat_map(circles).collect(),
            labels: named("text").filter(|node| !node.has_attribute("stroke")).map(label).collect(),
            polygon_fills: named("polygon").map(|node| node.attribute("fill").unwrap().to_owned()).collect(),
            stops: (with_id("scale").flat_map(|gradient| gradient.children()))
                .filter_map(|stop| stop.attribute("stop-color").map(String::from))
                .collect(),
            bars: named("rect").count() - 1,
        }
    }

    pub fn count(&self, text: &str) -> usize {
        self.labels.iter().filter(|label| label.text == text).count()
    }

    pub fn names(&self) -> Vec<&str> {
        self.labels.iter().filter(|label| label.is_on_map).map(|label| &label.text[..]).collect()
    }

    /// All text is at least 6 points, inside the picture, and clear of other text.
    pub fn assert_legible(&self) {
        for (at, label) in self.labels.iter().enumerate() {
            let [left, top, right, bottom] = label.bounds;
            assert!(label.size >= 25.0, "{label:?}");
            assert!(left > 0.0 && top > 0.0 && right < self.size[0] && bottom < self.size[1], "{label:?}");
            for other in &self.labels[..at] {
                let [a, b] = [label.bounds, other.bounds];
                assert!(
                    (0..2).any(|axis| a[axis] >= b[axis + 2] || b[axis] >= a[axis + 2]),
                    "{label:?} {other:?}"
                );
            }
        }
    }
}
