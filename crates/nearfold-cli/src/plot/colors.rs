//! Finds what `--color` and `--split` name, and puts it in the picture with the other columns.

use std::collections::HashSet;

use nearfold::arcsinh;
use nearfold_annotations::is_suggested;
use nearfold_io::{Assay, Dataset, TextColumn, matching, similar};
use nearfold_plot::{Column, Features, Picture};

use super::scores::Score;
use crate::arguments::PlotArgs;
use crate::failure::{BAD_USAGE, Failure, Result};
use crate::layouts::{CLUSTERINGS, is_annotation};
use crate::pictures::{column, undrawn};

/// A page offers so many of the colours first, and only holds any others.
const OFFERED_FIRST: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Color {
    /// Its place among the layout's text, and then the scores.
    Column(usize),
    Feature(usize),
}

impl Color {
    fn feature(self) -> Option<usize> {
        if let Self::Feature(at) = self { Some(at) } else { None }
    }
}

pub(super) struct Colors<'a> {
    arguments: &'a PlotArgs,
    layout: &'a Dataset,
    scores: &'a [Score],
    /// Of the layout's text, and then the scores.
    names: Vec<&'a str>,
    /// The column that `--color` gives by its number.
    numbered: Option<&'a str>,
}

impl<'a> Colors<'a> {
    pub(super) fn new(
        arguments: &'a PlotArgs,
        layout: &'a Dataset,
        scores: &'a [Score],
        numbered: Option<&'a str>,
    ) -> Self {
        let text = layout.text().into_iter().map(|text| text.name.as_str());
        Self {
            arguments,
            numbered,
            layout,
            scores,
            names: text.chain(scores.iter().map(|score| &score.0[..])).collect(),
        }
    }

    /// What `--color` names. A value that is one column's name is not cut at its commas.
    pub(super) fn wanted(&self) -> Vec<&'a str> {
        let parts = |value: &'a String| match self.find(value) {
            Some(_) => vec![&value[..]],
            None => value.split(',').map(str::trim).filter(|name| !name.is_empty()).collect(),
        };
        self.numbered.map_or_else(|| self.arguments.color.iter().flat_map(parts).collect(), |name| vec![name])
    }

    /// Those that must be features.
    pub(super) fn lacking(&self) -> Vec<&'a str> {
        self.wanted().into_iter().filter(|name| self.find(name).is_none()).collect()
    }

    fn find(&self, wanted: &str) -> Option<usize> {
        let exact = self.names.iter().rposition(|name| *name == wanted);
        exact.or_else(|| self.names.iter().position(|name| name.to_lowercase() == wanted.to_lowercase()))
    }

    /// `features` come with the matrix that has them.
    pub(super) fn add_to(
        &self,
        mut picture: Picture<'a>,
        features: Option<(&Features<'_>, &Dataset)>,
    ) -> Result<Picture<'a>> {
        let mut colors = self.resolve(features)?;
        if self.arguments.is_page() && colors.len() > OFFERED_FIRST {
            picture = picture.hold_too(colors.drain(OFFERED_FIRST..).filter_map(Color::feature).collect());
        }
        let split = self.arguments.split.as_ref();
        let split = split
            .map(|name| self.find(name).ok_or_else(|| self.unknown("--split", name, None)))
            .transpose()?;
        let cofactor = self.cofactor_of_columns(&colors, features.is_some())?;
        // The only colouring must be numbers, unless the cofactor has features to act on.
        let must_apply = colors.len() == 1 && features.is_none();

        let (text, mut places) = (self.layout.text(), Vec::new());
        for (at, &name) in self.names.iter().enumerate() {
            places.push(picture.column_names().len());
            let is_color = colors.contains(&Color::Column(at));
            let is_labels = self.layout.labels.is_some() && at == self.layout.carried.len();
            // A page is made to be shared.
            let is_private = self.layout.excluded.contains(name) && !is_labels;
            let is_copy = features.is_some_and(|(_, matrix)| self.is_channel(name, matrix)) && !is_labels;
            if (is_private || is_copy) && !is_color && split != Some(at) {
                continue;
            }
            let cofactor = cofactor.filter(|_| is_color && (must_apply || !is_suggested(name)));
            picture = picture.column(match (text.get(at), cofactor) {
                (Some(text), None) => column(text),
                (Some(text), Some(cofactor)) => match numbers(text) {
                    Err(_) if !must_apply => column(text),
                    values => with_arcsinh(name, &values?, cofactor),
                },
                (None, None) => Column::values(name, &self.scores[at - text.len()].1),
                (None, Some(cofactor)) => with_arcsinh(name, &self.scores[at - text.len()].1, cofactor),
            });
        }
        let wanted = Vec::from_iter(colors.iter().copied().filter_map(Color::feature));
        let read = features.filter(|_| !wanted.is_empty()).map(|(features, _)| features.columns(&wanted));
        let mut read = read.transpose().map_err(undrawn)?.into_iter().flatten();
        for color in colors {
            picture = match color {
                Color::Column(at) => picture.color_by(places[at]),
                Color::Feature(_) => picture.color(read.next().expect("each was read")),
            };
        }
        Ok(split.into_iter().fold(picture, |picture, at| picture.split_by(places[at])))
    }

    /// Whether the column is only a copy of an FCS file's channel, which the `matrix` has on the map's scale.
    fn is_channel(&self, name: &str, matrix: &Dataset) -> bool {
        self.layout.assay != Assay::Unknown
            && !is_annotation(name)
            && !matrix.find_columns(&[name])[0].is_empty()
    }

    fn resolve(&self, features: Option<(&Features<'_>, &Dataset)>) -> Result<Vec<Color>> {
        let (wanted, mut colors) = (self.wanted(), Vec::new());
        let found =
            features.map_or(vec![Vec::new(); wanted.len()], |(_, matrix)| matrix.find_columns(&wanted));
        for (&name, found) in wanted.iter().zip(found) {
            let is_channel = features.is_some_and(|(_, matrix)| self.is_channel(name, matrix));
            match self.find(name).filter(|_| !is_channel) {
                Some(at) => colors.push(Color::Column(at)),
                None if found.is_empty() => {
                    let names = Vec::from_iter(self.names.iter().map(|&own| own.to_owned()));
                    // A pattern is not to bring in what is private.
                    let mut like = matching(&[name.into()], &names);
                    like.retain(|own| !self.layout.excluded.contains(own));
                    if like.is_empty() {
                        return Err(self.unknown("--color", name, features.map(|both| both.0)));
                    }
                    colors.extend(like.iter().filter_map(|own| self.find(own)).map(Color::Column));
                }
                None => {
                    // A pattern is not to bring in the map's own channels.
                    let embedded = features.map_or(&[][..], |(features, _)| &features.embedded);
                    let has_embedded = found.iter().any(|&at| embedded.get(at) == Some(&true));
                    colors.extend(
                        found.into_iter().filter(|&at| !has_embedded || embedded[at]).map(Color::Feature),
                    );
                }
            }
        }
        if colors.is_empty() {
            let labels = self.layout.labels.as_ref().map(|_| self.layout.carried.len());
            let clusters = CLUSTERINGS
                .iter()
                .filter_map(|name| self.find(name))
                .find(|&at| !self.layout.excluded.contains(self.names[at]));
            colors.extend(labels.or(clusters).map(Color::Column));
        }
        let mut seen = HashSet::new();
        colors.retain(|&color| seen.insert(color));
        Ok(colors)
    }

    /// `--arcsinh` is for the features, if any is drawn or held, and otherwise for the columns that colour the points.
    fn cofactor_of_columns(&self, colors: &[Color], has_features: bool) -> Result<Option<f32>> {
        let is_asked = !self.arguments.color.is_empty() || self.arguments.input.labels.is_some();
        let has_columns = is_asked && colors.iter().all(|color| matches!(color, Color::Column(_)));
        match &self.arguments.input.arcsinh[..] {
            [one] if has_columns && one.column.is_none() && one.value > 0.0 => Ok(Some(one.value)),
            given if given.is_empty() || has_features => Ok(None),
            _ => Err(Failure::new(
                BAD_USAGE,
                "--arcsinh takes one cofactor above 0 here, for the values of either --color or --labels",
            )),
        }
    }

    fn unknown(&self, flag: &str, wanted: &str, features: Option<&Features<'_>>) -> Failure {
        let others = features.into_iter().flat_map(|features| features.names).map(String::as_str);
        let near = similar(wanted, self.names.iter().copied().chain(others));
        let near = Vec::from_iter(near.iter().map(|name| format!("{name:?}")));
        let columns = format!("the columns beside the coordinates are {:?}", self.names);
        let help = match features {
            _ if !near.is_empty() => format!("did you mean {}? Otherwise, {columns}", near.join(", ")),
            None if flag == "--color" => {
                format!("{columns}; for a gene or marker, give the map's data with --data")
            }
            _ => columns,
        };
        let kind = features.map_or(String::new(), |features| format!(" or {}", features.noun));
        Failure::new(BAD_USAGE, format!("{flag}: there is no column{kind} {wanted:?}")).with_help(help)
    }
}

fn numbers(text: &TextColumn) -> Result<Vec<f32>> {
    let refusal = |cell: &String| {
        let cause = format!(
            "--arcsinh needs numbers to colour by, not {cell:?}; choose them with --color or --labels"
        );
        Failure::new(BAD_USAGE, cause)
    };
    let number =
        |cell: &String| if cell.is_empty() { Ok(f32::NAN) } else { cell.parse().map_err(|_| refusal(cell)) };
    text.cells.iter().map(number).collect()
}

fn with_arcsinh(name: &str, values: &[f32], cofactor: f32) -> Column<'static> {
    let values = Vec::from_iter(values.iter().map(|&value| arcsinh(value, cofactor)));
    Column::values(&format!("asinh({name} / {cofactor})"), &values)
}
