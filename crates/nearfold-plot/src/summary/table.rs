//! Chooses and orders the features to draw, and puts the lines in a table of groups by features.

use std::collections::{HashMap, HashSet};
use std::io;

use super::options::{SummaryKind, SummaryLine, SummaryPlot};
use crate::error::invalid;
use crate::view::bounds;

/// About this many features fit across a page.
const USUAL_FEATURES: usize = 50;
const MOST_USUAL_TOP: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub value: f64,
    pub share: f32,
}

pub(super) struct Table<'a> {
    pub groups: Vec<&'a str>,
    pub features: Vec<&'a str>,
    /// One group after another.
    pub cells: Vec<Option<Cell>>,
}

/// Names in the order in which they are first seen, and each one's place.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> (Vec<&'a str>, HashMap<&'a str, usize>) {
    let (mut order, mut places) = (Vec::new(), HashMap::new());
    for name in names {
        places.entry(name).or_insert_with(|| {
            order.push(name);
            order.len() - 1
        });
    }
    (order, places)
}

impl<'a> Table<'a> {
    pub(super) fn of(plot: &SummaryPlot<'a>) -> io::Result<Self> {
        let (groups, rows) = distinct(plot.lines.iter().map(|line| line.group));
        if groups.is_empty() {
            return Err(invalid("the table has no lines to draw"));
        }
        check_side(
            groups.len(),
            "groups",
            "summarize coarser groups, or keep only some of the table's lines",
        )?;
        let (features, columns) = distinct(choose(plot, &rows)?.into_iter());
        check_side(features.len(), "features", "show fewer for each group, or name those to show")?;

        let mut cells = vec![None; groups.len() * features.len()];
        let (mut is_seen, has_dots) = (vec![false; cells.len()], plot.kind == SummaryKind::Dots);
        for &SummaryLine { group, feature, value, share, .. } in plot.lines {
            let Some(at) = columns.get(feature).map(|column| rows[group] * features.len() + column) else {
                continue;
            };
            if std::mem::replace(&mut is_seen[at], true) {
                return Err(invalid(format!(
                    "the table has two lines for {feature:?} in the group {group:?}; keep one, or rename one"
                )));
            }
            if has_dots && !share.is_nan() && !(0.0..=1.0).contains(&share) {
                return Err(invalid(format!(
                    "the share of {feature:?} in the group {group:?} is {share}, but it must be from 0 to 1"
                )));
            }
            cells[at] = (value.is_finite() && !(has_dots && share.is_nan()))
                .then_some(Cell { value: value.into(), share });
        }
        let mut table = Self { groups, features, cells };
        if plot.is_scaled {
            (0..table.features.len()).for_each(|column| table.scale(column));
        }
        Ok(table)
    }

    /// From the lowest value to the highest. Where the lowest is unknown, or is the only one, the scale starts at 0.
    fn scale(&mut self, column: usize) {
        let cells = self.cells[column..].iter().step_by(self.features.len());
        let (least, high) = bounds(cells.clone().flatten().map(|cell| cell.value));
        let low = if least == high || cells.clone().any(Option::is_none) { least.min(0.0) } else { least };
        for cell in self.cells[column..].iter_mut().step_by(self.features.len()).flatten() {
            cell.value = if high > low { (cell.value - low) / (high - low) } else { 0.0 };
        }
    }
}

fn check_side(count: usize, noun: &str, help: &str) -> io::Result<()> {
    match SummaryPlot::MAX_SIDE {
        most if count > most => {
            Err(invalid(format!("there are {count} {noun} to draw, but at most {most} fit; {help}")))
        }
        _ => Ok(()),
    }
}

/// `rows` has each group's place.
fn choose<'a>(plot: &SummaryPlot<'a>, rows: &HashMap<&str, usize>) -> io::Result<Vec<&'a str>> {
    let (all, _) = distinct(plot.lines.iter().map(|line| line.feature));
    if !plot.features.is_empty() {
        return named(&plot.features, &all);
    }
    let has_scores = plot.lines.iter().any(|line| !line.score.is_nan());
    let top = match plot.top {
        Some(0) => return Err(invalid("top is 0, but each group needs at least 1 feature")),
        Some(top) => top,
        None if !has_scores && all.len() <= SummaryPlot::MAX_SIDE => return Ok(all),
        None if all.len() <= USUAL_FEATURES => all.len(),
        None => (USUAL_FEATURES / rows.len()).clamp(1, MOST_USUAL_TOP),
    };
    // A feature goes to the group that it marks best, among those that still have room.
    let merit = |line: &SummaryLine<'_>| [line.score, line.value].map(|part| part.max(f32::NEG_INFINITY));
    let mut ranked = Vec::from_iter(plot.lines);
    ranked.sort_by(|a, b| {
        let order = merit(b).partial_cmp(&merit(a)).expect("NaN was replaced");
        order.then_with(|| (a.feature, a.group).cmp(&(b.feature, b.group)))
    });
    let (mut of_group, mut taken) = (vec![Vec::new(); rows.len()], HashSet::new());
    for line in ranked {
        let own = &mut of_group[rows[line.group]];
        if own.len() < top && taken.insert(line.feature) {
            own.push(line.feature);
        }
    }
    Ok(of_group.concat())
}

fn named<'a>(wanted: &[String], all: &[&'a str]) -> io::Result<Vec<&'a str>> {
    let exact = HashSet::<&str>::from_iter(all.iter().copied());
    let lower = HashMap::<_, _>::from_iter(all.iter().rev().map(|&name| (name.to_lowercase(), name)));
    let find = |name: &String| {
        exact.get(name.as_str()).or_else(|| lower.get(&name.to_lowercase())).copied().ok_or_else(|| {
            let some = &all[..all.len().min(MOST_USUAL_TOP)];
            invalid(format!("the table has no feature {name:?}; it has {}, such as {some:?}", all.len()))
        })
    };
    wanted.iter().map(find).collect()
}
