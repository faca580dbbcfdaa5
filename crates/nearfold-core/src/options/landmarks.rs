//! How many rows to fit when the rest are only placed.

use super::value::{OptionKind, OptionType, OptionValue};
use crate::error::{Error, Result, require};

/// The size of the subset that is fitted. The other rows are placed on its map.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Landmarks {
    /// This many rows.
    Count(usize),
    /// This share of the rows, above 0 and at most 1.
    Share(f64),
}

impl Landmarks {
    /// The number of landmarks among `rows`.
    #[doc(hidden)]
    pub fn resolve(self, rows: usize) -> Result<usize> {
        let (count, value) = match self {
            Self::Count(count) => (count, count.to_string()),
            Self::Share(share) => {
                require(
                    share > 0.0 && share <= 1.0,
                    "landmarks",
                    share,
                    "a share must be above 0 and at most 1",
                )?;
                ((share * rows as f64).round() as usize, share.to_string())
            }
        };
        require(count >= 2, "landmarks", &value, "a map needs at least 2 of them")?;
        require(count <= rows, "landmarks", &value, format!("the data has {rows} rows")).map(|()| count)
    }
}

/// A whole number is a count; any other number, or a percentage, is a share.
impl std::str::FromStr for Landmarks {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.parse::<f64>().map(|percent| percent / 100.0),
            None => text.parse(),
        };
        let landmarks = text.parse().map(Self::Count).or(share.map(Self::Share));
        landmarks.map_err(|_| Error::option("landmarks", format!("{text:?}"), COUNT_OR_SHARE))
    }
}

const COUNT_OR_SHARE: &str = "it must be a number of rows, or a share such as 0.2";

impl OptionType for Landmarks {
    const KIND: OptionKind = OptionKind::Number;

    fn from_value(name: &'static str, value: &OptionValue) -> Result<Self> {
        match value {
            OptionValue::Integer(_) => usize::from_value(name, value).map(Self::Count),
            OptionValue::Number(share) => Ok(Self::Share(*share)),
            OptionValue::Text(text) | OptionValue::Unparsed(text) => text.parse(),
            _ => Err(Error::option(name, value, COUNT_OR_SHARE)),
        }
    }
}
