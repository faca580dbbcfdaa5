//! The user's choice of colours, and how it is written.

use std::str::FromStr;
use std::sync::LazyLock;

use super::color::{Color, ZERO, along, rgb};
use super::distinct;
use super::named::{DIVERGING, FOR_CLASSES, GREY_RED, Named, SAFE, SEQUENTIAL, VIRIDIS};

static USUAL_STOPS: LazyLock<Vec<Color>> = LazyLock::new(|| colors(VIRIDIS));

/// The colours of classes, and of values.
///
/// As text, it is a palette for classes, one for values, or both, as in `tab20,magma_r`. A list such as
/// `#1b9e77,#d95f02` serves for whichever is not named: as the classes' colours, and as the stops of a scale.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Palette {
    classes: Option<Vec<Color>>,
    stops: Option<Vec<Color>>,
    is_diverging: bool,
}

impl FromStr for Palette {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut palette, mut listed) = (Self::default(), Vec::new());
        for part in text.split(',').map(str::trim) {
            if let Some(digits) = part.strip_prefix('#') {
                let refusal = || format!("{part:?} is not a colour; write it as #rrggbb or #rgb");
                listed.push(from_hex(digits).ok_or_else(refusal)?);
            } else {
                palette.add(part)?;
            }
        }
        if !listed.is_empty() {
            if palette.classes.is_some() && palette.stops.is_some() {
                return Err(
                    "with a palette for classes and one for values, a list of colours has no use".into()
                );
            }
            let stops = if let [only] = listed[..] { vec![rgb(GREY_RED[0]), only] } else { listed.clone() };
            palette.stops.get_or_insert(stops);
            palette.classes.get_or_insert(listed);
        }
        Ok(palette)
    }
}

impl Palette {
    /// The names of the palettes for classes, the default first.
    pub fn names_for_classes() -> Vec<&'static str> {
        FOR_CLASSES.iter().map(|named| named.0).collect()
    }

    /// The names of the palettes for values, the default first.
    pub fn names_for_values() -> Vec<&'static str> {
        SEQUENTIAL.iter().chain(&DIVERGING).map(|named| named.0).collect()
    }

    fn add(&mut self, given: &str) -> Result<(), String> {
        let lower = given.to_lowercase().replace("gray", "grey");
        let name = lower.strip_suffix("_r").unwrap_or(&lower);
        let find = |all: &[Named]| all.iter().find(|named| named.0 == name).map(|named| colors(named.1));
        let (slot, kind, mut found) = if let Some(found) = find(&FOR_CLASSES) {
            (&mut self.classes, "classes", found)
        } else if let Some(found) = find(&SEQUENTIAL).or(find(&DIVERGING)) {
            self.is_diverging = find(&DIVERGING).is_some();
            (&mut self.stops, "values", found)
        } else {
            return Err(format!(
                "there is no palette {given:?}; for classes there are {}; for values, {}; add _r to reverse one, \
                 or list colours such as #1b9e77,#d95f02",
                Self::names_for_classes().join(", "),
                Self::names_for_values().join(", "),
            ));
        };
        if name != lower {
            found.reverse();
        }
        match slot.replace(found) {
            Some(_) => Err(format!("{given:?} is a second palette for {kind}; give only one")),
            None => Ok(()),
        }
    }

    /// One colour for each of `count` classes. A longer list starts with every shorter one.
    pub(crate) fn classes(&self, count: usize) -> Vec<Color> {
        distinct::continued(self.classes.clone().unwrap_or_else(|| colors(SAFE)), count)
    }

    /// The colour at `fraction` of the way from the lowest value to the highest.
    pub(crate) fn scale(&self, fraction: f32) -> Color {
        along(self.stops(), fraction)
    }

    /// The scale's colours, evenly spaced from its low end.
    pub(crate) fn stops(&self) -> &[Color] {
        self.stops.as_ref().unwrap_or(&USUAL_STOPS)
    }

    /// With another default for values.
    pub(crate) fn or_stops(&self, stops: &[u32]) -> Self {
        Self { stops: self.stops.clone().or_else(|| Some(colors(stops))), ..self.clone() }
    }

    /// The colour of a sparse column's zeros, if not the scale's own. A scale that the user chose is left as it is.
    pub(crate) fn zero(&self) -> Option<Color> {
        self.stops.is_none().then_some(ZERO)
    }

    /// Whether the middle of the scale stands for 0.
    pub(crate) fn is_diverging(&self) -> bool {
        self.is_diverging
    }
}

fn colors(codes: &[u32]) -> Vec<Color> {
    codes.iter().copied().map(rgb).collect()
}

fn from_hex(digits: &str) -> Option<Color> {
    let digits: Vec<u8> =
        digits.chars().map(|digit| Some(digit.to_digit(16)? as u8)).collect::<Option<_>>()?;
    match digits[..] {
        [red, green, blue] => Some([red, green, blue].map(|digit| digit * 0x11)),
        [_, _, _, _, _, _] => Some([0, 2, 4].map(|at| digits[at] << 4 | digits[at + 1])),
        _ => None,
    }
}
