//! Arrow's columns as numbers or as text.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, GenericListArray, GenericListViewArray, OffsetSizeTrait,
};
use arrow_schema::{DataType, TimeUnit};

use crate::data::ColumnType;

/// What a column holds, which limits the roles that it can have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Number(ColumnType),
    /// Text unless the user asks to embed it.
    Boolean,
    Text,
    Vector,
    Unread,
}

impl Content {
    pub(super) fn of(datatype: &DataType) -> Self {
        use DataType::*;
        match datatype {
            UInt64 => Self::Number(ColumnType::Unsigned),
            _ if datatype.is_integer() => Self::Number(ColumnType::Integer),
            _ if datatype.is_numeric() => Self::Number(ColumnType::Float),
            Boolean => Self::Boolean,
            Utf8 | LargeUtf8 | Utf8View | Date32 | Date64 | Timestamp(..) | Null => Self::Text,
            Dictionary(_, values)
                if matches!(Self::of(values), Self::Number(_) | Self::Boolean | Self::Text) =>
            {
                Self::Text
            }
            _ if matches!(item_type(datatype).map(Self::of), Some(Self::Number(_) | Self::Boolean)) => {
                Self::Vector
            }
            _ => Self::Unread,
        }
    }
}

/// Evaluates `$body` with `$values` as the slice of a column of integers or floats, or else `$other`.
macro_rules! with_numbers {
    ($array:expr, $values:ident => $body:expr, $other:expr) => {
        with_numbers!(@ $array, $values, $body, $other, Int8 Int8Type Int16 Int16Type Int32 Int32Type Int64 Int64Type
            UInt8 UInt8Type UInt16 UInt16Type UInt32 UInt32Type UInt64 UInt64Type Float32 Float32Type Float64 Float64Type)
    };
    (@ $array:expr, $values:ident, $body:expr, $other:expr, $($name:ident $type:ident)*) => {
        match $array.data_type() {
            $(DataType::$name => {
                let $values = $array.as_primitive::<$type>().values();
                $body
            })*
            _ => $other,
        }
    };
}

/// A column of numbers or booleans, with NaN for null.
#[allow(clippy::unnecessary_cast, reason = "the macro casts every type")]
pub(super) fn floats(array: &dyn Array) -> Vec<f32> {
    let mut floats: Vec<f32> = with_numbers!(array, values => values.iter().map(|&value| value as f32).collect(), {
        let quotient = |(digits, scale): (i128, i8)| digits as f64 / 10_f64.powi(scale.into());
        (0..array.len()).map(|at| decimal(array, at).map_or_else(|| number(array, at), quotient) as f32).collect()
    });
    if let Some(nulls) = array.nulls() {
        floats
            .iter_mut()
            .zip(nulls)
            .filter(|(_, is_valid)| !is_valid)
            .for_each(|(float, _)| *float = f32::NAN);
    }
    floats
}

/// One value of a column of numbers or booleans.
#[allow(clippy::unnecessary_cast, reason = "the macro casts every type")]
pub(super) fn number(array: &dyn Array, at: usize) -> f64 {
    with_numbers!(array, values => values[at] as f64, {
        match (array.data_type(), decimal(array, at)) {
            (DataType::Float16, _) => array.as_primitive::<Float16Type>().value(at).to_f64(),
            (DataType::Boolean, _) => array.as_boolean().value(at).into(),
            // Only the quotient of two numbers that `f64` holds is rounded once.
            (_, Some((digits, scale @ 0..=22))) if digits.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 => {
                digits as f64 / 10_i128.pow(scale as u32) as f64
            }
            _ => decimal_text(array, at).parse().unwrap_or(f64::NAN),
        }
    })
}

/// A decimal's digits, if they fit, and how many of them follow the point.
fn decimal(array: &dyn Array, at: usize) -> Option<(i128, i8)> {
    Some(match *array.data_type() {
        DataType::Decimal32(_, scale) => (array.as_primitive::<Decimal32Type>().value(at).into(), scale),
        DataType::Decimal64(_, scale) => (array.as_primitive::<Decimal64Type>().value(at).into(), scale),
        DataType::Decimal128(_, scale) => (array.as_primitive::<Decimal128Type>().value(at), scale),
        DataType::Decimal256(_, scale) => {
            (array.as_primitive::<Decimal256Type>().value(at).to_i128()?, scale)
        }
        _ => return None,
    })
}

fn decimal_text(array: &dyn Array, at: usize) -> String {
    match array.data_type() {
        DataType::Decimal32(..) => array.as_primitive::<Decimal32Type>().value_as_string(at),
        DataType::Decimal64(..) => array.as_primitive::<Decimal64Type>().value_as_string(at),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().value_as_string(at),
        _ => array.as_primitive::<Decimal256Type>().value_as_string(at),
    }
}

/// The numbers in a column of vectors, and which of them are this row's.
pub(super) fn vector(array: &dyn Array, row: usize) -> (&ArrayRef, Range<usize>) {
    fn of_list<O: OffsetSizeTrait>(list: &GenericListArray<O>, row: usize) -> (&ArrayRef, Range<usize>) {
        (list.values(), list.offsets()[row].as_usize()..list.offsets()[row + 1].as_usize())
    }
    fn of_view<O: OffsetSizeTrait>(view: &GenericListViewArray<O>, row: usize) -> (&ArrayRef, Range<usize>) {
        let start = view.offsets()[row].as_usize();
        (view.values(), start..start + view.sizes()[row].as_usize())
    }
    match array.data_type() {
        DataType::List(_) => of_list(array.as_list::<i32>(), row),
        DataType::LargeList(_) => of_list(array.as_list::<i64>(), row),
        DataType::ListView(_) => of_view(array.as_list_view::<i32>(), row),
        DataType::LargeListView(_) => of_view(array.as_list_view::<i64>(), row),
        _ => {
            let list = array.as_fixed_size_list();
            let length = list.value_length() as usize;
            (list.values(), row * length..(row + 1) * length)
        }
    }
}

/// The numbers in a column of vectors, and a range of them that has all of these `rows`.
pub(super) fn vector_values(array: &dyn Array, rows: Range<usize>) -> (&ArrayRef, Range<usize>) {
    let (numbers, first) = vector(array, rows.start);
    let cover = |all: Range<usize>, own: Range<usize>| all.start.min(own.start)..all.end.max(own.end);
    (numbers, rows.map(|row| vector(array, row).1).fold(first, cover))
}

/// Whether `f32` holds every number that a column of this type can.
pub(super) fn fits_f32(datatype: &DataType) -> bool {
    use DataType::*;
    matches!(
        item_type(datatype).unwrap_or(datatype),
        Boolean | Int8 | Int16 | UInt8 | UInt16 | Float16 | Float32
    )
}

fn item_type(datatype: &DataType) -> Option<&DataType> {
    use DataType::*;
    match datatype {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            Some(item.data_type())
        }
        _ => None,
    }
}

/// A column that is neither vectors nor unread, with an empty value for null.
pub(super) fn texts(array: &dyn Array) -> Vec<String> {
    fn to_strings<T: ToString>(cells: impl IntoIterator<Item = Option<T>>) -> Vec<String> {
        cells.into_iter().map(|cell| cell.map(|cell| cell.to_string()).unwrap_or_default()).collect()
    }
    fn times<T: ArrowTemporalType>(array: &dyn Array, zone: &str) -> Vec<String>
    where
        i64: From<<T as ArrowPrimitiveType>::Native>,
    {
        let array = array.as_primitive::<T>();
        let time = |row| array.value_as_datetime(row).filter(|_| array.is_valid(row));
        to_strings((0..array.len()).map(|row| match T::DATA_TYPE {
            DataType::Timestamp(..) => time(row).map(|time| format!("{time}{zone}")),
            _ => time(row).map(|time| time.date().to_string()),
        }))
    }
    let rows = || (0..array.len()).map(|row| array.is_valid(row).then_some(row));
    with_numbers!(array, values => to_strings(rows().map(|row| Some(values[row?]))), {
        match array.data_type() {
            DataType::Utf8 => to_strings(array.as_string::<i32>()),
            DataType::LargeUtf8 => to_strings(array.as_string::<i64>()),
            DataType::Utf8View => to_strings(array.as_string_view()),
            DataType::Boolean => to_strings(array.as_boolean()),
            DataType::Float16 => to_strings(array.as_primitive::<Float16Type>()),
            DataType::Decimal32(..) | DataType::Decimal64(..) | DataType::Decimal128(..) | DataType::Decimal256(..) => {
                to_strings(rows().map(|row| Some(decimal_text(array, row?))))
            }
            DataType::Date32 => times::<Date32Type>(array, ""),
            DataType::Date64 => times::<Date64Type>(array, ""),
            DataType::Timestamp(unit, zone) => {
                // A time with a zone is stored in UTC.
                let zone = if zone.is_some() { "Z" } else { "" };
                match unit {
                    TimeUnit::Second => times::<TimestampSecondType>(array, zone),
                    TimeUnit::Millisecond => times::<TimestampMillisecondType>(array, zone),
                    TimeUnit::Microsecond => times::<TimestampMicrosecondType>(array, zone),
                    TimeUnit::Nanosecond => times::<TimestampNanosecondType>(array, zone),
                }
            }
            DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
                let dictionary = array.as_any_dictionary();
                let (words, keys) = (texts(dictionary.values()), dictionary.normalized_keys());
                to_strings(rows().map(|row| Some(&words[keys[row?]])))
            }
            _ => vec![String::new(); array.len()],
        }
    })
}
