//! A decoded PNG.

use nearfold_plot::{Format, Picture};

use crate::written;

#[derive(PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    pub pixels_per_metre: u32,
    pub pixels: Vec<[u8; 3]>,
}

impl Image {
    pub fn of(picture: Picture<'_>) -> Self {
        Self::decode(&written(&picture, Format::Png))
    }

    pub fn decode(file: &[u8]) -> Self {
        let mut reader = png::Decoder::new(std::io::Cursor::new(file)).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut bytes).unwrap();
        Self {
            width: frame.width as usize,
            height: frame.height as usize,
            pixels_per_metre: reader.info().pixel_dims.unwrap().xppu,
            pixels: bytes.as_chunks().0.to_vec(),
        }
    }

    pub fn places(&self, test: fn([u8; 3]) -> bool) -> impl Iterator<Item = (usize, usize)> {
        (0..self.pixels.len())
            .filter(move |&at| test(self.pixels[at]))
            .map(|at| (at % self.width, at / self.width))
    }

    /// Text and axes are grey.
    pub fn colored(&self) -> impl Iterator<Item = (usize, usize)> {
        self.places(|[red, green, blue]| red != green || green != blue)
    }

    /// The left, top, right and bottom of all that is coloured.
    pub fn bounds(&self) -> [usize; 4] {
        self.colored().fold([usize::MAX, usize::MAX, 0, 0], |[left, top, right, bottom], (x, y)| {
            [left.min(x), top.min(y), right.max(x), bottom.max(y)]
        })
    }

    pub fn at(&self, (x, y): (usize, usize)) -> [u8; 3] {
        self.pixels[y * self.width + x]
    }

    /// The place of the middle of a layout, found where there is no legend.
    pub fn middle(layout: &[f32]) -> (usize, usize) {
        let [left, top, right, bottom] = Self::of(Picture::new(layout, 2)).bounds();
        (left.midpoint(right), top.midpoint(bottom))
    }
}
