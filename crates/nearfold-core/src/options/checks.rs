//! The range checks that declarations name. Each takes an option's name and its value.

use std::fmt::Display;

use crate::error::{Result, require};

pub(super) fn positive(name: &'static str, &value: &f32) -> Result<()> {
    require(value > 0.0 && value.is_finite(), name, value, "it must be a positive number")
}

pub(super) fn not_negative(name: &'static str, &value: &f32) -> Result<()> {
    require(value >= 0.0 && value.is_finite(), name, value, "it must be a number from 0 up")
}

pub(super) fn below_one(name: &'static str, value: &f32) -> Result<()> {
    require((0.0..1.0).contains(value), name, value, "it must be at least 0 and below 1")
}

pub(super) fn at_least_one(name: &'static str, &value: &usize) -> Result<()> {
    require(value >= 1, name, value, "it must be at least 1")
}

/// For a number of neighbours that counts the row itself.
pub(super) fn at_least_two(name: &'static str, &value: &usize) -> Result<()> {
    require(value >= 2, name, value, "it counts the row itself, so it must be at least 2")
}

pub(super) fn within<T: PartialOrd + Display>(low: T, high: T) -> impl Fn(&'static str, &T) -> Result<()> {
    move |name, value| {
        require(low <= *value && *value <= high, name, value, format!("it must be from {low} to {high}"))
    }
}

pub(super) fn satisfies<T: Copy + Display>(
    holds: fn(T) -> bool,
    requirement: &'static str,
) -> impl Fn(&'static str, &T) -> Result<()> {
    move |name, &value| require(holds(value), name, value, requirement)
}

/// `arcsinh`, for data of this width.
pub(super) fn check_cofactors(cofactors: Option<&[f32]>, columns: usize) -> Result<()> {
    let Some(cofactors) = cofactors else { return Ok(()) };
    let count = cofactors.len();
    let wanted = format!("it takes one cofactor, or one for each of the {columns} columns");
    require(count == 1 || count == columns, "arcsinh", format!("{count} numbers"), wanted)?;
    cofactors.iter().try_for_each(|cofactor| not_negative("arcsinh", cofactor))
}

/// A number of principal components, for data of this shape.
pub(super) fn check_components(name: &'static str, dims: usize, rows: usize, columns: usize) -> Result<()> {
    let most = rows.min(columns);
    let limit = format!("{rows} rows of {columns} columns have at most {most} components");
    require(dims <= most, name, dims, limit)
}
