//! What a PDF must hold, read as a viewer would: through its table of objects, and its map of characters.

use std::collections::HashMap;
use std::io::Read;

use nearfold_plot::{Column, Format, Picture};

use crate::drawn::Drawn;
use crate::{cycling, islands, spiral, written};

/// Each object's dictionary, and its stream, inflated.
struct Objects(Vec<(String, Vec<u8>)>);

fn find(bytes: &[u8], part: &str) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part.as_bytes())
}

fn numbers_after(text: &str, key: &str) -> Vec<f32> {
    let words = text.split_once(key).unwrap().1.split([' ', '\n', '[', ']']).filter(|word| !word.is_empty());
    words.map_while(|word| word.parse().ok()).collect()
}

impl Objects {
    fn of(picture: &Picture<'_>) -> Self {
        let file = written(picture, Format::Pdf);
        let table =
            numbers_after(&String::from_utf8_lossy(&file[file.len() - 40..]), "startxref")[0] as usize;
        let entries =
            str::from_utf8(&file[table..]).unwrap().lines().filter(|line| line.trim_end().ends_with(" n"));
        let object = |(entry, number): (&str, usize)| {
            let bytes = &file[entry[..10].parse::<usize>().unwrap()..];
            assert!(bytes.starts_with(format!("{number} 0 obj").as_bytes()));
            let end = find(bytes, "endobj").unwrap();
            let start = find(&bytes[..end], "stream\n");
            let (head, mut stream) =
                (String::from_utf8_lossy(&bytes[..start.unwrap_or(end)]).into_owned(), Vec::new());
            if let Some(start) = start {
                let mut stored = &bytes[start + 7..][..numbers_after(&head, "/Length ")[0] as usize];
                match head.contains("/FlateDecode") {
                    true => flate2::read::ZlibDecoder::new(stored).read_to_end(&mut stream).unwrap(),
                    false => stored.read_to_end(&mut stream).unwrap(),
                };
            }
            (head, stream)
        };
        Self(entries.zip(1..).map(object).collect())
    }

    fn numbers(&self, key: &str) -> Vec<f32> {
        numbers_after(&self.0.iter().find(|object| object.0.contains(key)).unwrap().0, key)
    }

    /// The stream that a key refers to.
    fn stream(&self, key: &str) -> &[u8] {
        &self.0[self.numbers(key)[0] as usize - 1].1
    }

    fn content(&self) -> &str {
        str::from_utf8(self.stream("/Contents ")).unwrap()
    }

    /// Without the halos, which are marked as standing for nothing.
    fn texts(&self) -> Vec<String> {
        let code = |hex: &str| u16::from_str_radix(hex, 16).unwrap();
        let pairs =
            str::from_utf8(self.stream("/ToUnicode ")).unwrap().split_once("beginbfchar").unwrap().1.lines();
        let characters: HashMap<u16, u16> = pairs
            .filter(|line| line.starts_with('<'))
            .map(|line| (code(&line[1..5]), code(&line[8..12])))
            .collect();
        let content =
            String::from_iter(self.content().split("EMC").map(|part| part.split("BDC").next().unwrap()));
        let text = |shown: &str| {
            let codes = Vec::from_iter(
                string(shown).chunks(2).map(|pair| characters[&u16::from_be_bytes([pair[0], pair[1]])]),
            );
            String::from_utf16(&codes).unwrap()
        };
        content.lines().filter_map(|line| line.strip_suffix(" Tj")).map(text).collect()
    }
}

/// The bytes of a string, which is hexadecimal or has escapes.
fn string(written: &str) -> Vec<u8> {
    let (mut rest, mut bytes) = (&written[1..written.len() - 1], Vec::new());
    while !rest.is_empty() {
        let (byte, length) = match rest.as_bytes() {
            _ if written.starts_with('<') => (u8::from_str_radix(&rest[..2], 16).unwrap(), 2),
            [b'\\', b'0'..=b'3', ..] => (u8::from_str_radix(&rest[1..4], 8).unwrap(), 4),
            [b'\\', letter, ..] => ("btn.fr".find(char::from(*letter)).map_or(*letter, |at| 8 + at as u8), 2),
            plain => (plain[0], 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

#[test]
fn a_pdf_has_the_text_circles_and_size_of_the_svg_in_its_own_font() {
    let (layout, labels) = (islands(300, 3), [") Tj (\\", "γδ Т é", "細胞"].repeat(100));
    let values = Vec::from_iter((0..300).map(f64::from));
    let picture = Picture::new(&layout, 2).title("endobj").color(Column::text("type", &labels));
    let picture = picture.color(Column::values("depth", &values));
    let (objects, drawn) = (Objects::of(&picture), Drawn::of(picture));
    assert_eq!(objects.texts(), Vec::from_iter(drawn.labels.iter().map(|label| &label.text[..])));
    assert_eq!(objects.content().matches(" c\nf\n").count(), 600 + drawn.discs.len());
    assert_eq!(objects.content().matches("/Scale sh").count(), 1);
    assert!(
        (0..2).all(|axis| (objects.numbers("/MediaBox")[2 + axis] - 0.24 * drawn.size[axis]).abs() < 0.01)
    );
    assert_eq!(objects.stream("/FontFile2 "), include_bytes!("../../font/OpenSans-subset.ttf"));
}

#[test]
fn many_points_are_an_image_with_a_mask_at_the_resolution() {
    let (layout, labels) = (spiral(20_001), cycling(20_001, 1));
    let objects = Objects::of(&Picture::new(&layout, 2).color(Column::text("", &labels)).dpi(75));
    let [width, height] = ["/Width ", "/Height "].map(|key| objects.numbers(key)[0] as usize);
    assert!((325..330).contains(&width.max(height)), "{width} {height}");
    let (colors, mask) = (objects.stream("/Points1 "), objects.stream("/SMask "));
    assert_eq!((colors.len(), mask.len()), (3 * width * height, width * height));
    let middle = height / 2 * width + width / 2;
    assert!(mask[0] == 0 && mask[middle] > 0 && colors[3 * middle..][..3] == [0x00, 0x72, 0xb2]);
    assert_eq!(objects.content().matches(" c\nf\n").count(), 1);
}
