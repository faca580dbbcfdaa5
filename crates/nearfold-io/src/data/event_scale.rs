//! What is known of the scale of cytometry's events, from their whole files.

use std::collections::BTreeMap;

use crate::map_record::FeatureRecord;

#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub enum Spillover {
    #[default]
    Unknown,
    /// The file has a matrix, which was not applied.
    Recorded,
    Compensated,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SampleScale {
    pub events: usize,
    pub is_raw: bool,
}

#[derive(Clone, Debug, Default)]
pub struct EventScale {
    /// By the sample's name. Empty unless some input holds events.
    pub samples: BTreeMap<String, SampleScale>,
    /// Whether any marker, embedded or not, goes beyond the [range of transformed values](crate::TRANSFORMED_RANGE).
    pub has_wide_marker: bool,
    pub spillover: Spillover,
    /// How the file's latest map was made from these events.
    pub record: Option<FeatureRecord>,
}

impl EventScale {
    pub fn is_raw(&self) -> bool {
        self.samples.values().any(|sample| sample.is_raw)
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (name, theirs) in other.samples {
            let ours = self.samples.entry(name).or_default();
            *ours = SampleScale { events: ours.events + theirs.events, is_raw: ours.is_raw || theirs.is_raw };
        }
        self.has_wide_marker |= other.has_wide_marker;
        self.spillover = self.spillover.max(other.spillover);
        self.record = self.record.take().zip(other.record).map(|(mut ours, theirs)| {
            ours.keep_shared(theirs);
            ours
        });
    }
}
