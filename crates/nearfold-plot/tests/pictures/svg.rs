//! What an SVG must hold, as an XML parser reads it.

use base64::prelude::{BASE64_STANDARD, Engine};
use nearfold_plot::{Column, Format, Picture};
use roxmltree::{Document, Node};

use crate::{cycling, spiral, written};

fn inspect<T>(picture: Picture<'_>, look: impl FnOnce(&[Node<'_, '_>]) -> T) -> T {
    let file = String::from_utf8(written(&picture, Format::Svg)).unwrap();
    look(&Document::parse(&file).unwrap().descendants().collect::<Vec<_>>())
}

fn texts(picture: Picture<'_>) -> Vec<String> {
    inspect(picture, |nodes| {
        let texts = nodes.iter().filter(|node| node.has_tag_name("text") && !node.has_attribute("stroke"));
        texts.map(|node| node.text().unwrap_or_default().to_owned()).collect()
    })
}

fn points<'a, 'input>(nodes: &[Node<'a, 'input>]) -> Node<'a, 'input> {
    *nodes.iter().find(|node| node.attribute("id") == Some("points")).unwrap()
}

#[test]
fn users_text_stays_text() {
    let labels = ["</text><script>x</script>", "R&D \"a\" ]]>", "nul\0\u{ffff}", ""];
    let layout = spiral(4);
    let picture = Picture::new(&layout, 2).axis_names(vec!["<x>".into(), "&y;".into()]).title("<!--");
    let expected = ["<x>", "&y;", labels[0], "nul \u{fffd}", labels[1], "(no label)", "<b>", "<!--"];
    assert_eq!(texts(picture.color(Column::text("<b>", &labels))), expected);
}

#[test]
fn each_row_is_a_circle_and_no_class_lies_on_top() {
    let (layout, labels) = (spiral(2000), Vec::from_iter((0..2000).map(|row| row / 1000)));
    let fills: Vec<String> = inspect(Picture::new(&layout, 2).color(Column::classes("", &labels)), |nodes| {
        points(nodes).children().filter_map(|circle| circle.attribute("fill").map(String::from)).collect()
    });
    let first_class = |fills: &[String]| fills.iter().filter(|fill| *fill == "#0072b2").count();
    assert_eq!((fills.len(), first_class(&fills)), (2000, 1000));
    assert!((80..120).contains(&first_class(&fills[1800..])));
}

#[test]
fn many_points_are_one_image_at_the_resolution() {
    inspect(Picture::new(&spiral(20_001), 2).dpi(150), |nodes| {
        let link = points(nodes).attribute(("http://www.w3.org/1999/xlink", "href")).unwrap();
        let file = BASE64_STANDARD.decode(link.strip_prefix("data:image/png;base64,").unwrap()).unwrap();
        let reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        assert_eq!(points(nodes).attribute("width").unwrap(), (2 * reader.info().width).to_string());
        assert!(!nodes.iter().any(|node| node.has_tag_name("circle")));
    });
}

#[test]
fn only_a_class_with_a_place_of_its_own_is_named_on_the_map() {
    let layout: Vec<f32> = (0..600).flat_map(|row| [if row < 300 { 0.0 } else { 9.0 }, 0.0]).collect();
    let labels = [vec!["alone".to_owned(); 300], cycling(300, 3)].concat();
    let picture = || Picture::new(&layout, 2).color(Column::text("", &labels));
    let times = |picture, name: &str| texts(picture).iter().filter(|text| *text == name).count();
    assert_eq!((times(picture(), "alone"), times(picture(), "class 0")), (2, 1));
    assert_eq!(times(picture().names(false), "alone"), 1);
}

#[test]
fn a_name_stands_beside_a_class_that_it_would_hide() {
    let (mut layout, mut labels) = (spiral(600), vec!["large"; 600]);
    layout.extend([60.0, 0.0].repeat(10));
    labels.extend(["tiny"; 10]);
    inspect(Picture::new(&layout, 2).color(Column::text("", &labels)), |nodes| {
        let number = |node: &Node<'_, '_>, name| node.attribute(name).unwrap().parse::<f32>().unwrap();
        let circles = points(nodes).descendants().filter(|node| node.has_tag_name("circle"));
        let tiny = circles.max_by(|a, b| number(a, "cx").total_cmp(&number(b, "cx"))).unwrap();
        let name =
            nodes.iter().find(|node| node.text() == Some("tiny") && node.has_attribute("stroke")).unwrap();
        let above = number(&tiny, "cy") - number(name, "y");
        assert!((number(&tiny, "r")..60.0).contains(&above), "{above}");
    });
}

#[test]
fn values_get_a_bar_with_ticks_and_one_axis_gets_a_ruler() {
    let picture = Picture::new(&[0.0, 3.0, 7.0], 1).color(Column::values("depth", &[10.0, f64::NAN, 40.0]));
    let expected = "axis 1|0|1|2|3|4|5|6|7|10|15|20|25|30|35|40|(no value)|depth";
    assert_eq!(texts(picture).join("|"), expected);
}
