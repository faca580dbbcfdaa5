//! What the run did to its features: for its own picture, and for one that is drawn later from its output.

use nearfold::Model;
use nearfold_io::{Assay, FeatureRecord, MapRecord};
use nearfold_plot::{Features, Transform};

use super::state::Job;
use crate::data::Blocks;
use crate::layouts::COMPONENT;
use crate::{features, scale};

impl Job<'_> {
    /// Says that the `model` preprocesses the rows.
    pub fn follow(&mut self, model: &Model) {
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

    /// For a result whose coordinates are named for `stem`.
    pub fn record_map(&mut self, stem: &str) {
        let data = &self.data;
        let is_whole = data.dropped.is_empty() && data.ends.len() > 1;
        let starts = [0].into_iter().chain(data.ends.iter().copied());
        let record = MapRecord {
            map: (stem != COMPONENT).then(|| stem.into()),
            features: self.feature_record(),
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
    }

    fn feature_record(&self) -> Option<FeatureRecord> {
        let (data, options) = (&self.data, self.input.options());
        let is_events = matches!(data.assay, Assay::MassCytometry | Assay::Fluorescence);
        // An entry of `obsm` is not what `plot` takes for the features.
        let names = data
            .names()
            .filter(|_| features::meaningless(data).is_none() && (is_events || data.map.is_none()))?;
        let mut record = FeatureRecord {
            // A data set of an FCS file is the output's only one.
            key: options.key.filter(|_| data.map.is_none()),
            scale: scale::name(data).map(str::to_owned),
            columns: (!data.left_out.is_empty()).then(|| names.to_vec()),
            is_compensated: options.compensate,
            ..FeatureRecord::default()
        };
        match self.transform.as_ref()? {
            Transform::None => {}
            Transform::Counts(target_sum) => record.target_sum = Some(*target_sum),
            Transform::Arcsinh(cofactors) => {
                record.cofactors = names
                    .iter()
                    .cloned()
                    .zip(cofactors.iter().copied())
                    .filter(|pair| pair.1 > 0.0)
                    .collect();
            }
        }
        Some(record)
    }
}
