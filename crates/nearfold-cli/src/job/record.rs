//! What the run did to its features: for its own picture, and for one that is drawn later from its output.

use nearfold::Model;
use nearfold_io::{FeatureRecord, MapRecord, ScaleRecord};
use nearfold_plot::{Features, Transform};

use super::state::Job;
use crate::data::Blocks;
use crate::failure::Result;
use crate::layouts::{CLUSTER, COMPONENT};
use crate::provenance::COMPENSATED;
use crate::{features, scale};

impl Job<'_> {
    /// Says that the `model` preprocesses the rows.
    pub fn follow(&mut self, model: &Model) {
        self.is_compensated_for_model = model.metadata(COMPENSATED).is_some();
        let arcsinh = model.arcsinh().map(|cofactors| Transform::Arcsinh(cofactors.into()));
        self.transform = Some(model.target_sum().map(Transform::Counts).or(arcsinh).unwrap_or_default());
    }

    /// `None` unless the data is rows with named columns.
    pub fn features<'b>(&self, blocks: &'b Blocks<'b>) -> Option<Features<'b>> {
        let mut features = features::of(blocks, self.transform.clone()?)?;
        if let Some(genes) = self.reduction.as_ref().and_then(|reduction| reduction.variable_genes()) {
            features.variable = vec![false; features.names.len()];
            genes.iter().for_each(|&gene| features.variable[gene as usize] = true);
        }
        Some(features)
    }

    /// For a result whose coordinates are named for `stem`, or for clusters alone.
    pub fn record_map(&mut self, stem: &str) -> Result<()> {
        let data = &self.data;
        let is_whole = data.dropped.is_empty() && data.ends.len() > 1;
        let starts = [0].into_iter().chain(data.ends.iter().copied());
        let batches = self.reduction.as_ref().and_then(|reduction| reduction.report().batches.as_ref());
        let record = MapRecord {
            batches: batches.map(|found| found.columns.clone()).unwrap_or_default(),
            map: (![COMPONENT, CLUSTER].contains(&stem)).then(|| stem.into()),
            features: self.feature_record()?.map(|record| (stem.into(), record)).into_iter().collect(),
            excluded: data
                .carried
                .iter()
                .map(|text| text.name.clone())
                .filter(|name| data.excluded.contains(name))
                .collect(),
            modality: None,
            dropped: MapRecord::checksum(&data.dropped),
            files: data
                .ends
                .iter()
                .zip(starts)
                .filter(|_| is_whole)
                .map(|(end, start)| end - start)
                .collect(),
        };
        self.result().set_record(record);
        Ok(())
    }

    fn feature_record(&self) -> Result<Option<FeatureRecord>> {
        let (data, options) = (&self.data, self.input.options());
        // An entry of `obsm` is not what `plot` takes for the features.
        let names = data
            .names()
            .filter(|_| features::meaningless(data).is_none() && (data.is_events() || data.map.is_none()));
        let Some((names, transform)) = names.zip(self.transform.as_ref()) else { return Ok(None) };
        let scale = match transform {
            Transform::None => ScaleRecord::default(),
            Transform::Counts(target_sum) => {
                ScaleRecord { target_sum: Some(*target_sum), genes: names.len(), ..Default::default() }
            }
            Transform::Arcsinh(cofactors) => {
                let cofactor = commonest(cofactors);
                let others =
                    names.iter().cloned().zip(cofactors.iter().copied()).filter(|own| own.1 != cofactor);
                let is_wide = scale::is_wide(data, |column| cofactors[column] > 0.0)?;
                ScaleRecord { cofactor, cofactors: others.collect(), is_wide, ..Default::default() }
            }
        };
        Ok(Some(FeatureRecord {
            // A data set of an FCS file is the output's only one.
            key: options.key.filter(|key| data.map.is_none() && key != "X"),
            columns: (!data.left_out.is_empty()).then(|| names.iter().cloned().collect()),
            is_compensated: data.is_compensated() || self.is_compensated_for_model,
            // The output may or may not hold values that have had their arcsinh already.
            scale: (!self.is_arcsinh_applied || self.cofactors.is_none()).then_some(scale),
        }))
    }
}

fn commonest(values: &[f32]) -> f32 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    sorted.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map_or(0.0, |same| same[0])
}
