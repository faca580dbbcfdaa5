//! Reads the entries of an R list as the engine's types.

use nearfold::{Error, Result};

use crate::values::Value;

/// Above this, a double no longer holds every whole number.
pub const LARGEST_WHOLE: f64 = (1u64 << 53) as f64;
/// R's `NA_integer_`.
const NO_INTEGER: i32 = i32::MIN;

#[derive(Clone, Copy)]
pub struct Arguments<'a>(&'a [(String, Value<'a>)]);

/// A type that an argument can have.
pub trait Argument<'a>: Sized {
    /// What the user must give.
    const KIND: &'static str;

    fn read(value: &'a Value<'a>) -> Option<Self>;
}

impl<'a> Arguments<'a> {
    pub fn new(list: &'a Value<'a>) -> Self {
        Self::read(list).expect("the package passes a list")
    }

    pub fn entries(self) -> &'a [(String, Value<'a>)] {
        self.0
    }

    pub fn find(self, name: &str) -> Option<&'a Value<'a>> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }

    /// Panics if there is no such entry, since the R and Rust code then disagree.
    pub fn value(self, name: &str) -> &'a Value<'a> {
        self.find(name).unwrap_or_else(|| panic!("the package did not pass {name}"))
    }

    pub fn get<T: Argument<'a>>(self, name: &'static str) -> Result<Option<T>> {
        match self.value(name) {
            Value::Null => Ok(None),
            _ => self.require(name).map(Some),
        }
    }

    pub fn require<T: Argument<'a>>(self, name: &'static str) -> Result<T> {
        let value = self.value(name);
        let refusal =
            || Error::Option { name, value: shown(value), requirement: format!("it must be {}", T::KIND) };
        T::read(value).ok_or_else(refusal)
    }
}

fn shown(value: &Value<'_>) -> String {
    match (value, Vec::<f64>::read(value).as_deref()) {
        (_, Some([number])) => number.to_string(),
        (_, Some(numbers)) => format!("a vector of {} numbers", numbers.len()),
        (Value::Texts(texts), _) if texts.len() == 1 => format!("{:?}", texts[0]),
        (Value::Flags(flags), _) if flags.len() == 1 => flags[0].to_string().to_uppercase(),
        (Value::Null, _) => "NULL".into(),
        _ => "of another type or length".into(),
    }
}

pub fn real(integer: i32) -> f64 {
    if integer == NO_INTEGER { f64::NAN } else { f64::from(integer) }
}

fn whole(number: f64) -> Option<u64> {
    (number.fract() == 0.0 && (0.0..=LARGEST_WHOLE).contains(&number)).then_some(number as u64)
}

macro_rules! argument {
    ($($type:ty, $kind:literal, |$value:ident| $read:expr;)*) => {$(
        impl<'a> Argument<'a> for $type {
            const KIND: &'static str = $kind;

            fn read($value: &'a Value<'a>) -> Option<Self> {
                $read
            }
        }
    )*};
}

argument! {
    Vec<f64>, "numbers", |value| match value {
        Value::Reals(numbers) => Some(numbers.to_vec()),
        Value::Integers(numbers) => Some(numbers.iter().copied().map(real).collect()),
        _ => None,
    };
    Vec<f32>, "numbers", |value| match value {
        Value::Reals(numbers) => Some(numbers.iter().map(|&number| number as f32).collect()),
        Value::Integers(numbers) => Some(numbers.iter().map(|&number| real(number) as f32).collect()),
        _ => None,
    };
    f64, "one number", |value| Vec::<f64>::read(value).filter(|numbers| numbers.len() == 1)?.pop();
    u64, "one whole number from 0 to 2^53", |value| whole(f64::read(value)?);
    usize, "one whole number from 0 up", |value| u64::read(value)?.try_into().ok();
    bool, "TRUE or FALSE", |value| if let Value::Flags(flags) = value && flags.len() == 1 { Some(flags[0]) } else { None };
    &'a [String], "text", |value| if let Value::Texts(texts) = value { Some(texts) } else { None };
    &'a str, "one string", |value| if let [text] = <&[String]>::read(value)? { Some(text) } else { None };
    &'a [i32], "integers", |value| if let Value::Integers(numbers) = value { Some(numbers) } else { None };
    &'a [u8], "a raw vector", |value| if let Value::Bytes(bytes) = value { Some(bytes) } else { None };
    Arguments<'a>, "a list", |value| if let Value::List(entries) = value { Some(Arguments(entries)) } else { None };
}
