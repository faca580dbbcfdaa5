//! Puts a result, and the analysis behind it, where scanpy looks for them.
//!
//! The result replaces an entry of its name. The components and the graph are each added as a whole, and only to a file
//! in which the user has none. Those of an earlier run make way.

use std::collections::HashMap;

use super::carried::legal_name;
use super::earlier;
use super::element::Element;
use super::plan::Plan;
use crate::analysis::{Analysis, Components, NeighborGraph};
use crate::error::Parsed;
use crate::formats::hdf5::anndata::layout_key;
use crate::formats::hdf5::written::{LOADINGS, NEIGHBORS, PCA, SCORES, SlotGroup, VARIABLE};
use crate::result::{Numbers, ResultTable, kept_rows, with_gaps};

/// Where the embedded matrix is in the file.
pub(super) enum Embedded {
    /// It is all of `X`. In the input it had this key.
    Whole(Option<String>),
    /// Under this key, with so many columns, which may have names.
    Part(Option<String>, usize, Option<Vec<String>>),
}

pub(super) struct Slots<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) embedded: Embedded,
    /// The file's rows that have no result.
    pub(super) dropped: &'a [usize],
    /// The groups that nearfold wrote: at first in the input, and in the end in the output.
    pub(super) ours: Vec<SlotGroup>,
}

/// How `uns["neighbors"]` tells scanpy what the neighbours were found in.
type Representation = Option<(&'static str, Element)>;

impl Slots<'_> {
    /// The coordinates go to `obsm`, and the other columns to `obs`, after those that are `carried`.
    pub(super) fn fill(
        &mut self,
        result: ResultTable,
        analysis: Analysis,
        mut carried: Vec<(String, Element)>,
    ) -> Parsed<()> {
        let (stem, dims) = result.coordinates();
        carried.extend(
            (dims..result.names.len()).map(|at| (legal_name(&result.names[at]), self.column(&result, at))),
        );
        self.plan.add_columns("obs", carried)?;

        let has_room = self.plan.has_room(&["obs", "var", "obsm", "varm", "uns"]);
        let Analysis { mut components, graph, umap_curve } =
            if has_room { analysis } else { Analysis::default() };
        let (mut path, is_pca) = (layout_key(stem), dims > 0 && layout_key(stem) == SCORES);
        if dims > 0 || components.is_some() || graph.is_some() {
            let (Embedded::Whole(key) | Embedded::Part(key, ..)) = &self.embedded;
            earlier::remove(&mut self.plan, &mut self.ours, key.as_deref().unwrap_or("X"), is_pca)?;
        }
        if dims > 0 {
            let layout = Vec::from_iter(result.rows().flat_map(|row| &row[..dims]).copied());
            // Corrected components leave `X_pca` to those that the loadings give.
            if let Some(components) = components.as_mut().filter(|_| is_pca) {
                match components.corrected.take_if(|corrected| *corrected == layout) {
                    Some(_) => path = format!("{SCORES}_harmony"),
                    None => components.scores = None,
                }
            }
            self.ours.retain(|group| !group.paths().contains(&path));
            self.plan.replace(&path, self.matrix(layout, dims))?;
        }
        if let Some([a, b]) = umap_curve.filter(|_| path == layout_key("umap")) {
            let curve = Element::dictionary([("a", Element::number(a)), ("b", Element::number(b))]);
            self.plan.put("uns/umap", Element::dictionary([("params", curve)]))?;
        }

        let is_corrected = components.as_ref().is_some_and(|components| components.corrected.is_some());
        let representation = match components {
            Some(components) => self.add_components(components, is_pca)?,
            None => self.own_representation(),
        };
        match graph {
            Some(graph) if !self.plan.has_any(SlotGroup::Graph) => self.add_graph(graph, representation)?,
            Some(_) if is_corrected => {
                self.plan
                    .warnings
                    .push("obsp keeps the input's graph, not that of the corrected rows".into());
            }
            _ => {}
        }
        Ok(())
    }

    fn matrix(&self, values: Vec<f32>, columns: usize) -> Element {
        Element::matrix(&with_gaps(values, columns, self.dropped, f32::NAN), columns)
    }

    fn column(&self, result: &ResultTable, column: usize) -> Element {
        let cells = with_gaps(result.column(column).collect(), 1, self.dropped, f32::NAN);
        let codes = Vec::from_iter(cells.iter().map(|&cell| if cell.is_nan() { -1 } else { cell as i32 }));
        match &result.kinds[column] {
            Numbers::Classes(classes) => Element::categorical(&codes, classes.clone()),
            _ if result.names[column] == "cluster" => {
                let numbers = 0..=codes.iter().copied().max().unwrap_or(0);
                Element::categorical(&codes, numbers.map(|code| code.to_string()).collect())
            }
            _ => Element::column(&cells),
        }
    }

    /// The name of the entry of `obsm` that was embedded.
    fn embedded_entry(&self) -> Option<&str> {
        let Embedded::Part(Some(key), ..) = &self.embedded else { return None };
        let name = key.strip_prefix("obsm/").unwrap_or(key);
        (key != "X" && self.plan.has(&format!("obsm/{name}"))).then_some(name)
    }

    /// That of the embedded matrix itself.
    fn own_representation(&self) -> Representation {
        match (&self.embedded, self.embedded_entry()) {
            (Embedded::Part(_, columns, _), Some("X_pca"))
                if self.plan.has(PCA) && self.plan.has(LOADINGS) =>
            {
                Some(("n_pcs", Element::number(*columns as i64)))
            }
            (Embedded::Part(Some(key), ..), None) if key != "X" => None,
            (_, entry) => Some(("use_rep", Element::text(entry.unwrap_or("X")))),
        }
    }

    /// If the components are the result, they replace the file's, and a later run leaves them.
    fn add_components(&mut self, mut components: Components, is_result: bool) -> Parsed<Representation> {
        let (Embedded::Whole(key) | Embedded::Part(key, ..)) = &self.embedded;
        let (dims, is_reduced) = (components.dims, is_result || components.scores.is_some());
        let follows_pca = is_reduced || key.as_ref().is_some_and(|key| key.ends_with("X_pca"));
        let is_stored = is_result || is_reduced && !self.plan.has_any(SlotGroup::Components);
        let mut representation = None;
        if is_stored {
            // `ingest` projects new cells only if no `use_rep` is given.
            representation = Some(match self.add_loadings(&mut components)? {
                true => ("n_pcs", Element::number(dims as i64)),
                false => ("use_rep", Element::text("X_pca")),
            });
            if let Some(scores) = components.scores {
                self.plan.replace(SCORES, self.matrix(scores, dims))?;
            }
            self.ours.retain(|group| *group != SlotGroup::Components);
            self.ours.extend((!is_result).then_some(SlotGroup::Components));
        } else if !is_reduced {
            representation = self.own_representation();
        }
        let Some(corrected) = components.corrected else { return Ok(representation) };
        let group = if follows_pca { SlotGroup::CorrectedComponents } else { SlotGroup::CorrectedColumns };
        self.plan.replace(&group.paths()[0], self.matrix(corrected, dims))?;
        self.ours.retain(|other| *other != group);
        self.ours.push(group);
        Ok(representation
            .filter(|(name, _)| *name == "n_pcs")
            .or_else(|| Some(("use_rep", Element::text(group.name())))))
    }

    /// For each of the file's genes, the embedded column that it is. `None` if the columns are not genes.
    fn columns_of_genes(&self) -> Parsed<Option<Vec<Option<usize>>>> {
        let genes = self.plan.index("var")?;
        let names = match &self.embedded {
            Embedded::Whole(_) => return Ok(Some((0..genes.len()).map(Some).collect())),
            Embedded::Part(_, _, Some(names)) if self.embedded_entry().is_none() => names,
            Embedded::Part(..) => return Ok(None),
        };
        let mut columns = HashMap::<_, Vec<_>>::new();
        names
            .iter()
            .enumerate()
            .rev()
            .for_each(|(column, name)| columns.entry(name).or_default().push(column));
        Ok(Some(genes.iter().map(|gene| columns.get_mut(gene)?.pop()).collect()))
    }

    /// Says whether the file can have them. A gene that was not embedded has loadings of 0.
    fn add_loadings(&mut self, components: &mut Components) -> Parsed<bool> {
        let (Some(loadings), Some(columns)) = (components.loadings.take(), self.columns_of_genes()?) else {
            return Ok(false);
        };
        let (dims, zeros) = (components.dims, vec![0.0; components.dims]);
        let rows =
            columns.iter().map(|column| column.map_or(&zeros[..], |at| &loadings[at * dims..][..dims]));
        let aligned = Vec::from_iter(rows.flatten().copied());
        let weights = |loadings: &[f32]| loadings.iter().filter(|&&loading| loading != 0.0).count();
        if weights(&aligned) < weights(&loadings) {
            self.plan
                .warnings
                .push("the loadings are not stored, since var lacks some of their genes".into());
            return Ok(false);
        }
        self.plan.replace(LOADINGS, Element::matrix(&aligned, dims))?;

        let is_variable =
            |column: &Option<usize>| column.is_some_and(|at| components.variable.get(at) == Some(&true));
        let (ours, path) = (Vec::from_iter(columns.iter().map(is_variable)), format!("var/{VARIABLE}"));
        let is_masked =
            ours.contains(&true) && (!self.plan.has(&path) || self.plan.flags(&path).as_ref() == Some(&ours));
        if is_masked && !self.plan.has(&path) {
            self.plan.add_columns("var", vec![(VARIABLE.into(), Element::column(&ours))])?;
            self.ours.push(SlotGroup::VariableGenes);
        }
        let mut options =
            vec![("zero_center", Element::number(true)), ("use_highly_variable", Element::number(is_masked))];
        options.extend(is_masked.then(|| ("mask_var", Element::text(VARIABLE))));
        let pca = Element::dictionary([
            ("params", Element::dictionary(options)),
            ("variance", Element::column(&components.variance)),
            ("variance_ratio", Element::column(&components.variance_ratio)),
        ]);
        self.plan.put(PCA, pca).map(|()| true)
    }

    fn add_graph(&mut self, graph: NeighborGraph, representation: Representation) -> Parsed<()> {
        let NeighborGraph { k, indices, distances, connectivities: weights, metric } = graph;
        // Each row stays in order of distance, as scanpy has it.
        let lists = Vec::from_iter((0..=weights.rows()).map(|row| (row * k) as u64));
        self.plan.put("obsp/distances", self.graph(&lists, indices, distances))?;
        self.plan
            .put("obsp/connectivities", self.graph(&weights.offsets, weights.indices, weights.values))?;
        let options = [
            // scanpy counts the row itself.
            ("n_neighbors", Element::number(k as i64 + 1)),
            ("method", Element::text("umap")),
            ("metric", Element::text(&metric)),
        ];
        let neighbors = Element::dictionary([
            ("connectivities_key", Element::text("connectivities")),
            ("distances_key", Element::text("distances")),
            ("params", Element::dictionary(options.into_iter().chain(representation))),
        ]);
        self.ours.push(SlotGroup::Graph);
        self.plan.put(NEIGHBORS, neighbors)
    }

    /// A matrix among all of the file's rows, in which the dropped ones have no edges.
    fn graph(&self, offsets: &[u64], mut indices: Vec<u32>, values: Vec<f32>) -> Element {
        let places = Vec::from_iter(kept_rows(offsets.len() - 1, self.dropped));
        indices.iter_mut().for_each(|index| *index = places[*index as usize] as u32);
        let mut ends = vec![0];
        for length in with_gaps(offsets.windows(2).map(|row| row[1] - row[0]).collect(), 1, self.dropped, 0) {
            ends.push(ends[ends.len() - 1] + length as i64);
        }
        let (offsets, indices) = if indices.len() <= i32::MAX as usize {
            let ends = Vec::from_iter(ends.iter().map(|&end| end as i32));
            (Element::column(&ends), Element::column(bytemuck::cast_slice::<_, i32>(&indices)))
        } else {
            (Element::column(&ends), Element::column(&Vec::from_iter(indices.into_iter().map(i64::from))))
        };
        Element::sparse([ends.len() - 1; 2], [offsets, indices, Element::column(&values)])
    }
}
