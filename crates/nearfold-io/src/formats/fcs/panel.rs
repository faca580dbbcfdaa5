//! Says which channels measure a marker, and what each channel's column is called.

use std::collections::HashMap;

use super::events::{Channel, Events};
use crate::data::Assay;
use crate::provenance::channel_names::{self, Measure, Pulse, normalized};
use crate::provenance::channels::ChannelId;

/// The values of `$PnTYPE` that are neither fluorescence nor mass.
const OTHER_TYPES: [&str; 6] =
    ["forwardscatter", "sidescatter", "time", "electronicvolume", "index", "classification"];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Marker,
    /// A barcode, a DNA intercalator, beads, or an unused channel.
    Control,
    /// Another measure of a marker that a better channel gives.
    Duplicate,
    /// Scatter, time or bookkeeping.
    Instrument,
}

pub(super) struct Panel {
    /// One for each channel.
    pub(super) channel_ids: Vec<ChannelId>,
    /// The channels that are embedded only on request.
    pub(super) on_request: Vec<usize>,
    pub(super) assay: Assay,
}

impl Panel {
    /// `source` is what messages call the events.
    pub(super) fn of(events: &Events, source: &str) -> Self {
        let channels = &events.channels;
        let markers: Vec<_> = channels.iter().map(marker).collect();
        let mut roles: Vec<_> =
            channels.iter().zip(&markers).map(|(own, marker)| role(own, marker)).collect();
        mark_unused_metals(channels, &markers, &mut roles);
        mark_raw_spectra(channels, &mut roles);
        mark_duplicates(events, &markers, &mut roles);

        let is_shown =
            |at: usize| matches!(roles[at], Role::Marker | Role::Control) && !markers[at].is_empty();
        let mut uses: HashMap<String, usize> = HashMap::new();
        let shown = (0..channels.len()).filter(|&at| is_shown(at)).map(|at| &channels[at].label);
        for name in channels.iter().map(|channel| &channel.name).chain(shown) {
            *uses.entry(name.to_lowercase()).or_default() += 1;
        }
        let id = |(at, Channel { name, label, .. }): (usize, &Channel)| ChannelId {
            column: match is_shown(at) {
                true if uses[&label.to_lowercase()] == 1 => label.clone(),
                true => format!("{label} ({name})"),
                false => name.clone(),
            },
            detector: name.clone(),
            marker: if roles[at] == Role::Instrument || markers[at].is_empty() { "" } else { label }.into(),
            source: source.into(),
        };
        let mut on_request: Vec<_> = (0..channels.len()).filter(|&at| roles[at] != Role::Marker).collect();
        if on_request.len() == channels.len() {
            on_request.clear();
        }
        let signals = || (0..channels.len()).filter(|&at| roles[at] != Role::Instrument);
        let has_metals = 2 * signals().filter(|&at| is_mass(&channels[at])).count() > signals().count();
        let assay = if has_metals { Assay::MassCytometry } else { Assay::Fluorescence };
        Self { channel_ids: channels.iter().enumerate().map(id).collect(), on_request, assay }
    }
}

/// The marker in a channel's label. Empty if the label only repeats the detector or the metal.
pub(super) fn marker(Channel { name, label, .. }: &Channel) -> String {
    let marker = channel_names::without_metal(label, name);
    let repeats_name = Pulse::of(label).detector == Pulse::of(name).detector;
    if repeats_name || channel_names::is_placeholder(&marker) { String::new() } else { marker }
}

fn is_mass(channel: &Channel) -> bool {
    channel.kind == "mass" || channel_names::isotope(&channel.name).is_some()
}

/// The marker, which older mass cytometers put into the channel's name: `CD3(Er170)Di`.
fn reagent(channel: &Channel, marker: &str) -> String {
    if marker.is_empty() { channel_names::without_metal(&channel.name, &channel.name) } else { marker.into() }
}

fn role(channel: &Channel, marker: &str) -> Role {
    let is_image_feature = !["", "area", "height", "width"].contains(&channel.feature.as_str());
    if OTHER_TYPES.contains(&channel.kind.as_str())
        || is_image_feature
        || channel_names::is_bookkeeping(&channel.name)
        || channel_names::is_bookkeeping_label(marker)
    {
        Role::Instrument
    } else if channel_names::is_control(&reagent(channel, marker), is_mass(channel)) {
        Role::Control
    } else {
        Role::Marker
    }
}

/// A mass cytometer records masses that nothing was stained with. An unnamed dye, such as GFP, is often real.
fn mark_unused_metals(channels: &[Channel], markers: &[String], roles: &mut [Role]) {
    let metals = (0..channels.len()).filter(|&at| roles[at] == Role::Marker && is_mass(&channels[at]));
    let (unused, named): (Vec<_>, Vec<_>) =
        metals.partition(|&at| reagent(&channels[at], &markers[at]).is_empty());
    if !named.is_empty() {
        unused.into_iter().for_each(|at| roles[at] = Role::Control);
    }
}

/// A spectral cytometer may store its detectors beside the dyes that were unmixed from them.
fn mark_raw_spectra(channels: &[Channel], roles: &mut [Role]) {
    if channels.iter().any(|channel| channel.kind == "unmixedfluorescence") {
        let raw = channels.iter().zip(roles).filter(|(channel, _)| channel.kind == "rawfluorescence");
        raw.for_each(|(_, role)| *role = Role::Duplicate);
    }
}

/// Of a detector's area, height and width, one stands for its marker. That is the area on a digital instrument.
/// An analogue one gives the stain as a height, and one detector's area only to tell doublets.
fn mark_duplicates(events: &Events, markers: &[String], roles: &mut [Role]) {
    let channels = &events.channels;
    let pulses: Vec<_> = channels.iter().map(|channel| Pulse::of(&channel.name)).collect();
    let mut detectors: HashMap<&str, Vec<usize>> = HashMap::new();
    for at in (0..channels.len()).filter(|&at| roles[at] == Role::Marker) {
        detectors.entry(&pulses[at].detector).or_default().push(at);
    }
    let has_area = |own: &&Vec<usize>| own.iter().any(|&at| pulses[at].measure == Measure::Area);
    let with_area = detectors.values().filter(has_area).count();
    let is_analogue = with_area == 1 && detectors.len() > 2;
    for own in detectors.values().filter(|own| own.len() > 1) {
        let preference = |&at: &usize| {
            let (channel, pulse) = (&channels[at], &pulses[at]);
            let is_labelled =
                !channel.label.is_empty() && normalized(&channel.label) != normalized(&channel.name);
            [
                pulse.measure != Measure::Width,
                pulse.is_compensated,
                !markers[at].is_empty(),
                channel.is_logarithmic(),
                is_labelled,
                is_analogue && pulse.measure == Measure::Height,
                !is_nearly_empty(events, channel),
                pulse.measure == Measure::Area,
            ]
        };
        let best = own.iter().copied().rev().max_by_key(preference).unwrap_or(own[0]);
        let duplicates = own.iter().filter(|&&at| channels[at].name != channels[best].name);
        duplicates.for_each(|&at| roles[at] = Role::Duplicate);
    }
}

/// Whether nearly all events are zero. Noise about zero is not, and clipped noise is in half of them.
fn is_nearly_empty(events: &Events, channel: &Channel) -> bool {
    let sample = events.sample();
    let count = sample.len();
    sample.filter(|event| channel.linear(event) != 0.0).count() * 10 <= count * 3
}
