//! How a colouring is drawn in a still picture: each row's mark, and what each class is called.

use crate::coloring::{Coloring, Emphasis, NO_CLASS, Role, roles};
use crate::drawing::font;
use crate::drawing::points::Mark;
use crate::palette::{self, Color};
use crate::picture::Picture;

pub(super) struct Paint<'a> {
    pub name: &'a str,
    pub unit: &'a str,
    pub coloring: Coloring<'a>,
    /// For each class.
    pub roles: Vec<Role>,
    /// The colour of zeros, if they lie behind the other values.
    pub zero: Option<Color>,
    /// Whether high values are drawn over low ones.
    pub raises_high: bool,
    has_captions: bool,
}

impl<'a> Paint<'a> {
    /// By the column in this place, if any.
    pub(super) fn of(picture: &'a Picture<'_>, at: Option<usize>) -> Self {
        let column = at.map(|at| &picture.columns[at]);
        let (name, unit) = column.map_or(("", ""), |column| (&column.name, &column.unit));
        let coloring = at.map_or(Coloring::Uniform, |at| Coloring::of(picture, at));
        let is_feature = column.is_some_and(|column| column.feature.is_some());
        let (roles, Emphasis { zero, raises_high }) = match &coloring {
            Coloring::Classes { classes, .. } => (roles(name, classes), Emphasis::default()),
            Coloring::Values { values, scale } => {
                (Vec::new(), Emphasis::of(values.iter().copied(), 0, scale, is_feature, &picture.palette))
            }
            Coloring::Uniform => Default::default(),
        };
        Self { name, unit, coloring, roles, zero, raises_high, has_captions: picture.names_classes }
    }

    pub(super) fn mark(&self, row: usize) -> Mark {
        match &self.coloring {
            Coloring::Uniform => Mark::Class(palette::UNLABELLED),
            Coloring::Classes { classes, colors, .. } => match classes.of_row[row] as usize {
                class if self.roles[class] == Role::Class => Mark::Class(colors[class]),
                _ => Mark::Missing,
            },
            Coloring::Values { values, scale } => match (values[row], self.zero) {
                (value, _) if !value.is_finite() => Mark::Missing,
                (0.0, Some(color)) => Mark::Zero(color),
                (value, _) => Mark::Value((scale.fraction(value) * 255.0 + 0.5) as u8),
            },
        }
    }

    /// A class's name, with its caption.
    pub(super) fn label(&self, class: usize) -> String {
        self.label_with(class, usize::MAX)
    }

    /// With at most so many `words` of the caption.
    pub(super) fn label_with(&self, class: usize, words: usize) -> String {
        let Coloring::Classes { classes, captions, .. } = &self.coloring else { return String::new() };
        let name = class_label(&classes.names[class], self.roles[class]);
        font::shortened(&match captions.get(class).filter(|caption| self.has_captions && !caption.is_empty())
        {
            Some(caption) => {
                let words = Vec::from_iter(caption.split(", ").take(words)).join(", ");
                format!("{} {words}", name.strip_suffix(".0").unwrap_or(name))
            }
            None => name.to_owned(),
        })
    }
}

pub(super) fn class_label(name: &str, role: Role) -> &str {
    match role {
        Role::Noise => "\u{2212}1 (noise)",
        _ if name.is_empty() => NO_CLASS,
        _ => name,
    }
}
