//! An option's value as a front end holds it, and its conversion to the option's type.

use std::fmt;

use crate::error::{Error, Result};
use crate::metric::Metric;

/// A value for [`Options::set`](super::Options::set).
#[derive(Debug, Clone, PartialEq)]
pub enum OptionValue {
    /// Yes or no.
    Bool(bool),
    /// A whole number. It is wide enough for every seed, and for a negative number to be refused by name.
    Integer(i128),
    /// Any other number. An option that counts something refuses it.
    Number(f64),
    /// The name of a choice.
    Text(String),
    /// A word from a command line, to be parsed as the option's type.
    Unparsed(String),
    /// Several values. An option that takes a list also takes a single value.
    List(Vec<OptionValue>),
}

impl fmt::Display for OptionValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(formatter, "{value}"),
            Self::Integer(value) => write!(formatter, "{value}"),
            Self::Number(value) => write!(formatter, "{value:?}"),
            Self::Text(text) | Self::Unparsed(text) => write!(formatter, "{text:?}"),
            Self::List(values) => write!(formatter, "a list of {} values", values.len()),
        }
    }
}

/// What an option takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OptionKind {
    /// Yes or no.
    Bool,
    /// A whole number from 0 up.
    Integer,
    /// Any number.
    Number,
    /// One of these names.
    Choice(&'static [&'static str]),
}

/// A type that an option can have.
pub(super) trait OptionType: Sized {
    const KIND: OptionKind;
    const IS_LIST: bool = false;

    /// `name` is the option's, for the error.
    fn from_value(name: &'static str, value: &OptionValue) -> Result<Self>;
}

impl OptionType for bool {
    const KIND: OptionKind = OptionKind::Bool;

    fn from_value(name: &'static str, value: &OptionValue) -> Result<Self> {
        match value {
            OptionValue::Bool(value) => Ok(*value),
            _ => Err(Error::option(name, value, "it must be true or false")),
        }
    }
}

macro_rules! integer_options {
    ($($type:ty),*) => {$(
        impl OptionType for $type {
            const KIND: OptionKind = OptionKind::Integer;

            fn from_value(name: &'static str, value: &OptionValue) -> Result<Self> {
                let integer = match value {
                    OptionValue::Integer(integer) => Some(*integer),
                    OptionValue::Unparsed(text) => text.parse().ok(),
                    _ => None,
                };
                let integer = integer.ok_or_else(|| Error::option(name, value, "it must be a whole number"))?;
                let problem = if integer < 0 { "it must not be negative" } else { "that is too large" };
                integer.try_into().map_err(|_| Error::option(name, integer, problem))
            }
        }
    )*};
}
integer_options!(usize, u64);

macro_rules! number_options {
    ($($type:ty),*) => {$(
        impl OptionType for $type {
            const KIND: OptionKind = OptionKind::Number;

            fn from_value(name: &'static str, value: &OptionValue) -> Result<Self> {
                let number = match value {
                    OptionValue::Integer(integer) => Some(*integer as Self),
                    OptionValue::Number(number) => Some(*number as Self),
                    OptionValue::Unparsed(text) => text.parse().ok(),
                    _ => None,
                };
                number.ok_or_else(|| Error::option(name, value, "it must be a number"))
            }
        }
    )*};
}
number_options!(f32, f64);

impl<T: OptionType> OptionType for Vec<T> {
    const KIND: OptionKind = T::KIND;
    const IS_LIST: bool = true;

    fn from_value(name: &'static str, value: &OptionValue) -> Result<Self> {
        match value {
            OptionValue::List(values) => values.iter().map(|value| T::from_value(name, value)).collect(),
            single => Ok(vec![T::from_value(name, single)?]),
        }
    }
}

/// Lets these `named_choice!` enums be the types of options.
macro_rules! choice_options {
    ($($type:ty),*) => {$(
        impl $crate::options::value::OptionType for $type {
            const KIND: $crate::options::value::OptionKind = $crate::options::value::OptionKind::Choice(Self::NAMES);

            fn from_value(name: &'static str, value: &$crate::options::value::OptionValue) -> $crate::error::Result<Self> {
                $crate::options::value::choice_name(name, value, Self::NAMES)?.parse()
            }
        }
    )*};
}
pub(super) use choice_options;
choice_options!(Metric);

pub(super) fn choice_name<'a>(name: &'static str, value: &'a OptionValue, names: &[&str]) -> Result<&'a str> {
    match value {
        OptionValue::Text(text) | OptionValue::Unparsed(text) => Ok(text),
        _ => Err(Error::option(name, value, format!("it must be one of {}", names.join(", ")))),
    }
}
