//! The events of an FCS file, and how each channel's stored numbers become measurements.

use super::keywords::Keywords;
use crate::error::{Parsed, quoted};
use crate::formats::array::{Element, Kind};
use crate::provenance::channel_names::normalized;
use crate::source::Source;

/// Enough events to show how a channel's values are spread.
const SAMPLED_EVENTS: usize = 10_000;

pub(super) struct Channel {
    /// `$PnN`.
    pub(super) name: String,
    /// `$PnS`, else `$PnANALYTE`, or nothing.
    pub(super) label: String,
    /// `$PnTYPE` and `$PnFEATURE` in lower case and without spaces, or nothing.
    pub(super) kind: String,
    pub(super) feature: String,
    /// What the linear value is multiplied by: the time step, or one over the gain.
    pub(super) factor: f64,
    element: Element,
    /// Of its bytes in an event.
    offset: usize,
    /// The bits of an integer that its range uses; instruments keep flags in the others.
    mask: u64,
    /// For a logarithmic amplifier: the decades in each step, and the value at 0.
    log: Option<(f64, f64)>,
}

impl Channel {
    fn parse(keywords: &Keywords, number: usize, offset: usize, big_endian: bool) -> Parsed<Self> {
        let key = |letter: char| format!("$P{number}{letter}");
        let text = |word: &str| keywords.get(&format!("$P{number}{word}"));
        let kind = match text("DATATYPE").map_or_else(|| keywords.required("$DATATYPE"), Ok)? {
            "I" | "i" => Kind::Unsigned,
            "F" | "f" | "D" | "d" => Kind::Float,
            other => {
                return Err(format!("$DATATYPE {} is not read; export the events as floats", quoted(other)));
            }
        };
        let name = keywords.get(&key('N')).map_or_else(|| format!("P{number}"), str::to_owned);
        let bits: usize = keywords.number(&key('B'))?;
        let element = Element::new(kind, bits / 8, big_endian).filter(|_| bits.is_multiple_of(8));
        let element =
            element.ok_or_else(|| format!("the channel {} has values of {bits} bits", quoted(&name)))?;
        let range = keywords.number::<f64>(&key('R')).ok().filter(|&range| range >= 1.0);
        let mask = range
            .and_then(|range| (range.ceil() as u64).checked_next_power_of_two())
            .map_or(!0, |end| end - 1);

        // Floats are linear. Programs that convert integers to them often leave the amplifier's keyword.
        let amplifier = text("E").filter(|_| kind != Kind::Float).unwrap_or("0,0");
        let parts: Option<Vec<f64>> = amplifier.split(',').map(|part| part.trim().parse().ok()).collect();
        let log = match (parts.as_deref(), range) {
            (Some([0.0, ..]), _) => None,
            // The standard reads a value of 0 at step 0, which cannot be, as 1.
            (Some(&[decades, start]), Some(range)) if decades > 0.0 && start >= 0.0 => {
                Some((decades / range, if start == 0.0 { 1.0 } else { start }))
            }
            _ => return Err(format!("the keywords {} and {} do not give a valid scale", key('E'), key('R'))),
        };
        let factor = match (is_time(&name), keywords.get(&key('G'))) {
            (true, _) => keywords.number("$TIMESTEP").unwrap_or(1.0),
            (false, Some(_)) => keywords.number::<f64>(&key('G'))?.recip(),
            (false, None) => 1.0,
        };
        // A gain or a step of 0 means that there is none.
        let factor = if f64::is_normal(factor) { factor } else { 1.0 };
        let label = text("S").or(text("ANALYTE")).unwrap_or_default().to_owned();
        let [kind, feature] = ["TYPE", "FEATURE"].map(|word| normalized(text(word).unwrap_or_default()));
        Ok(Self { name, label, kind, feature, factor, element, offset, mask, log })
    }

    pub(super) fn is_logarithmic(&self) -> bool {
        self.log.is_some()
    }

    #[inline]
    pub(super) fn measured(&self, event: &[u8]) -> f64 {
        self.linear(event) * self.factor
    }

    /// The value on a linear scale, before `factor`.
    #[inline]
    pub(super) fn linear(&self, event: &[u8]) -> f64 {
        let item = &event[self.offset..][..self.element.size];
        let stored = match self.element.kind {
            Kind::Float => self.element.number(item),
            _ => (self.element.bits(item) & self.mask) as f64,
        };
        self.log.map_or(stored, |(decades, start)| 10_f64.powf(decades * stored) * start)
    }
}

pub(super) fn is_time(name: &str) -> bool {
    name.eq_ignore_ascii_case("time")
}

pub(super) struct Events {
    pub(super) keywords: Keywords,
    pub(super) channels: Vec<Channel>,
    pub(super) event_bytes: usize,
    /// Whole events.
    pub(super) data: Source,
    /// Where they end in the data set.
    pub(super) end: usize,
    pub(super) warnings: Vec<String>,
}

impl Events {
    pub(super) fn parse(keywords: Keywords, source: &Source) -> Parsed<Self> {
        if keywords.get("$MODE").is_some_and(|mode| !mode.eq_ignore_ascii_case("L")) {
            return Err("the file holds histograms, not a list of events".into());
        }
        let big_endian = match keywords.required("$BYTEORD")?.replace(' ', "").as_str() {
            "1" | "1,2" | "1,2,3,4" | "1,2,3,4,5,6,7,8" => false,
            "2,1" | "4,3,2,1" | "8,7,6,5,4,3,2,1" => true,
            other => return Err(format!("the byte order {} is not read", quoted(other))),
        };
        // Each channel needs keywords of its own, so a false count ends at the first that has none.
        let (mut channels, mut event_bytes) = (Vec::new(), 0);
        for number in 1..=keywords.number::<std::num::NonZeroUsize>("$PAR")?.get() {
            let channel = Channel::parse(&keywords, number, event_bytes, big_endian)?;
            event_bytes += channel.element.size;
            channels.push(channel);
        }
        let mut warnings = Vec::new();
        let place = keywords.data(source.len(), event_bytes, &mut warnings)?;
        let data = source.part(place.start, place.len()).ok_or("the file is cut short")?;
        Ok(Self { keywords, channels, event_bytes, data, end: place.end, warnings })
    }

    /// Events from all through the run.
    pub(super) fn sample(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.count()).step_by(self.count().div_ceil(SAMPLED_EVENTS).max(1)).map(|row| self.event(row))
    }

    /// Reading them in order leaves no pages of the file in memory.
    pub(super) fn event(&self, row: usize) -> &[u8] {
        self.data.visit(row * self.event_bytes);
        &self.data[row * self.event_bytes..][..self.event_bytes]
    }

    /// The bits that a typical channel uses.
    pub(super) fn resolution(&self) -> u32 {
        let bits = |Channel { element, mask, .. }: &Channel| match element.kind {
            Kind::Float => u64::BITS,
            _ => mask.count_ones().min(8 * element.size as u32),
        };
        let mut bits: Vec<_> = self.channels.iter().map(bits).collect();
        bits.sort_unstable();
        bits[bits.len() / 2]
    }

    pub(super) fn count(&self) -> usize {
        self.data.len() / self.event_bytes
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.channels.iter().map(|channel| channel.name.clone()).collect()
    }
}
