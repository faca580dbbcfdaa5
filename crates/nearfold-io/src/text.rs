//! Turns a stream of bytes into text, a piece at a time.

use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result};
use crate::options::ReadOptions;
use crate::source::{Reader, Stream, unreadable};

/// A piece stays in the cache between being read and being decoded.
const PIECE_BYTES: usize = 1 << 17;

/// An encoding, by any of its names on the web.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TextEncoding(&'static Encoding);

impl FromStr for TextEncoding {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        let known = Encoding::for_label_no_replacement(name.as_bytes());
        known.map(Self).ok_or("it must name an encoding, such as utf-8, utf-16le, windows-1252 or shift_jis")
    }
}

/// The encoding that a byte-order mark shows, or UTF-16 if most characters are half zero.
pub(crate) fn marked_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let fits = |zero: usize| {
        let units = head.chunks_exact(2);
        let is_ascii =
            |unit: &&[u8]| unit[zero] == 0 && matches!(unit[1 - zero], b'\t'..=b'\r' | b' '..=b'~');
        !units.clone().any(|unit| unit == [0, 0]) && 2 * units.clone().filter(is_ascii).count() > units.len()
    };
    let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
    marked.or(fits(1).then_some(UTF_16LE)).or(fits(0).then_some(UTF_16BE))
}

pub(crate) struct TextStream {
    pub(crate) path: PathBuf,
    pub(crate) ended: bool,
    /// Says so if the encoding is a guess.
    pub(crate) warning: Option<String>,
    reader: Reader,
    decoder: Decoder,
    /// False while all is ASCII, which any of the encodings could be.
    settled: bool,
    piece: Vec<u8>,
}

impl TextStream {
    pub(crate) fn new(stream: Stream, options: &ReadOptions) -> Self {
        let known = options.encoding.map(|given| given.0).or_else(|| marked_encoding(&stream.head));
        Self {
            path: stream.path.clone(),
            ended: false,
            warning: None,
            reader: stream.into_reader(),
            decoder: known.unwrap_or(UTF_8).new_decoder(),
            settled: known.is_some(),
            piece: Vec::new(),
        }
    }

    pub(crate) fn encoding(&self) -> &'static str {
        self.decoder.encoding().name()
    }

    /// Adds to `text` until it has `length` bytes or the file ends.
    pub(crate) fn fill(&mut self, text: &mut String, length: usize) -> Result<()> {
        while !self.ended && text.len() < length {
            self.piece.clear();
            self.read(PIECE_BYTES.min(length - text.len()))?;
            if !self.settled && !self.piece.is_ascii() {
                self.settle()?;
            }
            text.reserve(self.decoder.max_utf8_buffer_length(self.piece.len()).unwrap_or_default());
            let (outcome, _) =
                self.decoder.decode_to_string_without_replacement(&self.piece, text, self.ended);
            if outcome != DecoderResult::InputEmpty {
                return Err(Error::new(&self.path, format!("the file is not valid {}", self.encoding()))
                    .with_help("name its encoding, as in --encoding windows-1252"));
            }
        }
        Ok(())
    }

    pub(crate) fn read_all(&mut self) -> Result<String> {
        let mut text = String::new();
        self.fill(&mut text, usize::MAX)?;
        Ok(text)
    }

    fn read(&mut self, bytes: usize) -> Result<()> {
        if !self.ended {
            let count = self.reader.by_ref().take(bytes as u64).read_to_end(&mut self.piece);
            self.ended = count.map_err(|cause| unreadable(&self.path, cause))? < bytes;
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        self.settled = true;
        self.read(PIECE_BYTES)?;
        if std::str::from_utf8(&self.piece).is_err_and(|fault| fault.error_len().is_some() || self.ended) {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&self.piece, self.ended);
            self.decoder = detector.guess(None, Utf8Detection::Deny).new_decoder_without_bom_handling();
            self.warning = Some(format!(
                "{} is not UTF-8; its text was read as {} (--encoding names another)",
                self.path.display(),
                self.encoding()
            ));
        }
        Ok(())
    }
}
