//! t-SNE's perplexities and its number of neighbours, each of which bounds the other.

use super::declaration::{AffinityKind, TsneOptions, default};
use crate::context::Context;
use crate::error::{Result, require};
use crate::options::shape::InputShape;
use crate::warning::Warning;

const UNIFORM_NEIGHBORS: usize = 15;
const MAX_PERPLEXITIES: usize = 16;
/// Beyond this many neighbours for each unit of perplexity, affinities are negligible.
const NEIGHBORS_PER_PERPLEXITY: f32 = 3.0;

impl TsneOptions {
    pub(super) fn perplexities_and_neighbors(
        &self,
        shape: InputShape,
        context: Context<'_>,
    ) -> Result<(Vec<f32>, usize)> {
        let (one, several) =
            (("perplexity", self.perplexity.is_some()), ("perplexities", self.perplexities.is_some()));
        shape.refuse_with_graph(&[
            one,
            several,
            ("affinities", self.affinities.is_some()),
            ("neighbors", self.neighbors.is_some()),
        ])?;
        if let Some(edges) = shape.edges {
            return Ok((Vec::new(), edges.div_ceil(2 * shape.rows)));
        }
        if self.affinities == Some(AffinityKind::Uniform) {
            for (name, set) in [one, several] {
                require(!set, name, "set", "uniform affinities follow from neighbors alone")?;
            }
            let k = shape.neighbor_count("neighbors", self.neighbors, UNIFORM_NEIGHBORS, context)?;
            return Ok((vec![k.max(1) as f32], k));
        }
        let Some(list) = &self.perplexities else {
            return self.neighborhood(self.perplexity, shape, context).map(|(only, k)| (vec![only], k));
        };
        let shown = format!("{list:?}");
        require(!one.1, "perplexities", &shown, "perplexity is set too")?;
        let valid = (1..=MAX_PERPLEXITIES).contains(&list.len())
            && list.iter().all(|each| (1.0..f32::INFINITY).contains(each));
        require(
            valid,
            "perplexities",
            &shown,
            format!("it must hold 1 to {MAX_PERPLEXITIES} numbers from 1 up"),
        )?;
        let largest = list.iter().copied().reduce(f32::max);
        let (largest, k) = self.neighborhood(largest, shape, context)?;
        Ok((list.iter().map(|each| each.min(largest)).collect(), k))
    }

    /// The perplexity, unless one is `asked`, and the number of neighbours.
    fn neighborhood(
        &self,
        asked: Option<f32>,
        shape: InputShape,
        context: Context<'_>,
    ) -> Result<(f32, usize)> {
        let (mut most, mut reason) = shape.most_neighbors();
        if let Some(k) = self.neighbors {
            let k = shape.neighbor_count("neighbors", Some(k), k, context)?;
            (most, reason) = (k, format!("neighbors is {k}"));
        }
        let limited_by_rows = self.neighbors.is_none() && shape.neighbors.is_none();
        let room = if limited_by_rows {
            NEIGHBORS_PER_PERPLEXITY * default::perplexity
        } else {
            default::perplexity
        };
        let usual = asked.unwrap_or(default::perplexity);
        let perplexity = match asked.filter(|&asked| !shape.distinct || asked <= most as f32) {
            Some(asked) => {
                require(
                    asked <= most as f32,
                    "perplexity",
                    asked,
                    format!("{reason}, which allows at most {most}"),
                )?;
                asked
            }
            None if asked.is_none() && most as f32 >= room => default::perplexity,
            None => {
                let lowered = (most as f32 / NEIGHBORS_PER_PERPLEXITY).max(1.0);
                let (from, to, reason) = (usual.into(), lowered.into(), reason.clone());
                context.warn(Warning::OptionLowered { option: "perplexity", from, to, reason });
                lowered
            }
        };
        let usual = (NEIGHBORS_PER_PERPLEXITY * perplexity).round() as usize;
        let neighbors = self.neighbors.unwrap_or(usual).min(most);
        if neighbors > 1 && neighbors as f32 <= perplexity {
            context.warn(Warning::UniformAffinities { neighbors, perplexity });
        } else if self.neighbors.is_none() && shape.neighbors.is_some() && neighbors < usual {
            context.warn(Warning::FewNeighbors { usual, perplexity, reason });
        }
        Ok((perplexity, neighbors))
    }
}
