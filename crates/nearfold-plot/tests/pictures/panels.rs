//! Grids of colourings, and pictures that are split by a column.

use nearfold_plot::{Column, Format, Picture};

use crate::drawn::{Circle, Drawn};
use crate::{cycling, islands, noise, refusal, spiral, written};

const REST: &str = "#e6e6e6";

fn markers(layout: &[f32], dims: usize, count: usize) -> Picture<'_> {
    (0..count).fold(Picture::new(layout, dims), |picture, marker| {
        let size = 10_f64.powi(marker as i32 % 7 - 2);
        let values = Vec::from_iter((0..layout.len() / dims).map(|row| size * (noise(row + marker) - 0.2)));
        picture.color(Column::values(&format!("CD{marker}"), &values).unit("asinh(x / 5)"))
    })
}

fn bounds(panel: &[Circle]) -> [f32; 4] {
    let along = |axis: usize| panel.iter().map(move |circle| circle.centre[axis]);
    let [least, most] = [f32::min, f32::max].map(|pick| [0, 1].map(|axis| along(axis).reduce(pick).unwrap()));
    [least[0], least[1], most[0], most[1]]
}

#[test]
fn each_colouring_has_a_titled_panel_with_the_same_view_and_its_own_bar() {
    let layout = spiral(90);
    for (dims, count) in [(2, 2), (2, 5), (2, 37), (1, 3), (3, 4)] {
        let drawn = Drawn::of(markers(&layout, dims, count));
        drawn.assert_legible();
        assert_eq!((drawn.panels.len(), drawn.bars, drawn.count("asinh(x / 5)")), (count, count, count));
        assert!((0..count).all(|marker| drawn.count(&format!("CD{marker}")) == 1));
        assert!(drawn.size[0] <= 2160.0 && drawn.size[1] < 3000.0, "{:?}", drawn.size);
        let all = Vec::from_iter(drawn.panels.iter().map(|panel| bounds(panel)));
        for (at, a) in all.iter().enumerate() {
            assert!((0..2).all(|axis| (a[axis + 2] - a[axis] - all[0][axis + 2] + all[0][axis]).abs() < 0.1));
            assert!(all[..at].iter().all(|b| a[0] > b[2] || a[1] > b[3]));
        }
    }
}

#[test]
fn long_titles_and_legends_stay_within_their_panels() {
    let (layout, long) =
        (islands(400, 4), Vec::from_iter((0..400).map(|row| format!("{} {}", "W".repeat(60), row % 80))));
    let drawn = Drawn::of(markers(&layout, 2, 20).color(Column::text(&"A long name ".repeat(30), &long)));
    drawn.assert_legible();
    assert_eq!(drawn.count("and 71 more"), 1);
    let few = cycling(400, 3);
    Drawn::of(
        Picture::new(&layout, 2).color(Column::text("", &long)).column(Column::text("", &few)).split_by(1),
    )
    .assert_legible();
}

#[test]
fn a_split_shows_each_class_over_the_rest_with_one_scale_for_each_colouring() {
    let (layout, samples) = (spiral(1300), [vec!["before"; 1200], vec!["after"; 100]].concat());
    let depths = Vec::from_iter((0..1300).map(f64::from));
    let picture = || Picture::new(&layout, 2).column(Column::text("sample", &samples)).split_by(0);
    let drawn = Drawn::of(picture().color(Column::values("depth", &depths)).color_by(0));
    drawn.assert_legible();
    assert_eq!((drawn.panels.len(), drawn.bars, drawn.count("depth")), (4, 1, 1));
    assert_eq!((drawn.count("n = 100"), drawn.count("n = 1,200")), (2, 2));
    for (panel, own) in drawn.panels.iter().zip([100, 1200, 100, 1200]) {
        let (rest, front) = panel.split_at(1300 - own);
        assert!(
            rest.iter().all(|circle| circle.fill == REST) && front.iter().all(|circle| circle.fill != REST)
        );
    }
    let has = |panel: usize, fill: &str| drawn.panels[panel].iter().any(|circle| circle.fill == fill);
    assert!(has(0, "#fde725") && !has(0, "#440154") && has(1, "#440154") && !has(1, "#fde725"));
    let tops = Vec::from_iter(drawn.panels.iter().map(|panel| bounds(panel)[1]));
    assert!(tops[0] == tops[1] && tops[1] < tops[2] && tops[2] == tops[3]);
    assert_eq!(Drawn::of(picture()).panels.len(), 2);
}

#[test]
fn a_spot_and_a_line_can_be_split_and_numbered_panels_name_their_column() {
    for layout in [[1.0; 4], [0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 0.0]] {
        let picture = Picture::new(&layout, 2).color(Column::whole_numbers("day", &[3, 7])).split_by(0);
        assert!(!written(&picture, Format::Png).is_empty());
        let drawn = Drawn::of(picture);
        drawn.assert_legible();
        assert_eq!((drawn.count("day 3"), drawn.count("day 7")), (1, 1));
    }
}

#[test]
fn too_many_panels_or_pixels_and_a_split_by_measurements_are_refused() {
    let (layout, many, few) = (spiral(300), cycling(300, 101), cycling(300, 60));
    assert!(
        refusal(&markers(&layout, 2, 101), Format::Png)
            .contains("101 colourings, but a picture has at most 100")
    );
    assert!(refusal(&markers(&layout, 2, 100).dpi(1200), Format::Png).contains("lower the dpi to"));
    let split = |cells| markers(&layout, 2, 2).column(Column::text("sample", cells)).split_by(2);
    assert!(refusal(&split(&many), Format::Svg).contains("\"sample\": it has 101 classes, but"));
    assert!(refusal(&split(&few), Format::Pdf).contains("make 120 panels"));
    assert!(!written(&split(&many), Format::Html).is_empty());
    for format in Format::ALL {
        assert!(
            refusal(&markers(&layout, 2, 1).split_by(0), format)
                .contains("\"CD0\", which holds measurements")
        );
    }
}

#[test]
fn the_bytes_do_not_depend_on_the_number_of_threads() {
    let (layout, labels) = (islands(3000, 9), cycling(3000, 9));
    let picture = markers(&layout, 2, 9).color(Column::text("", &labels)).point_size(6.0).dpi(60);
    for format in [Format::Png, Format::Svg, Format::Pdf] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| written(&picture, format))
        });
        assert!(one == three, "{format:?}");
    }
}
