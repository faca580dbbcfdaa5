//! A matrix's columns as the genes, markers or other features that explain a map.

use nearfold_io::{Assay, Dataset};
use nearfold_plot::{Features, Transform};

use crate::data::Blocks;
use crate::layouts::coordinate_stem;

/// More columns than this with names such as `dim_0`, `dim_1` are the entries of a vector.
const MOST_NUMBERED: usize = 128;

/// What the matrix is, if its columns mean nothing one by one.
pub fn meaningless(data: &Dataset) -> Option<&'static str> {
    let is_coordinate =
        |name: &String| coordinate_stem(&name.to_lowercase().replace(['_', '-', ' '], "")).is_some();
    match data.names() {
        Some(names) => names.iter().all(is_coordinate).then_some("coordinates"),
        None => (!data.vector_columns.is_empty()).then_some("vectors"),
    }
}

/// What a row is called, and what a column is.
pub fn nouns(data: &Dataset) -> (&'static str, &'static str) {
    match data.assay {
        Assay::MassCytometry | Assay::Fluorescence => ("event", "marker"),
        Assay::Unknown if !data.is_counts => ("point", "feature"),
        _ => ("cell", "gene"),
    }
}

/// `None` if the columns have no names. A page holds none that would only fill it.
pub fn of<'a>(blocks: &'a Blocks<'a>, transform: Transform) -> Option<Features<'a>> {
    let (data, names, (_, noun)) = (blocks.0, blocks.0.names()?, nouns(blocks.0));
    let stem = |column: usize| names[column].trim_end_matches(|digit: char| digit.is_ascii_digit());
    let like_middle = (0..names.len()).filter(|&column| stem(column) == stem(names.len() / 2)).count();
    let is_vector = noun == "feature" && like_middle > MOST_NUMBERED;
    let mut private = vec![is_vector || meaningless(data).is_some(); names.len()];
    data.absent.iter().for_each(|&column| private[column] = true);
    let (aliases, origin, variable) =
        (data.aliases(), data.origin().unwrap_or_default(), data.variable.clone());
    Some(Features { aliases, noun, transform, origin, private, variable, ..Features::new(blocks, names) })
}
