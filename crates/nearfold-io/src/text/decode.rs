//! Turns a stream of bytes into text, a piece at a time.

use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, Result, unreadable};
use crate::source::{Reader, Stream};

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

/// The encoding that a byte-order mark names, or else the UTF-16 in which most of `head` is ASCII.
/// chardetng does not detect UTF-16.
pub(crate) fn unicode_encoding(head: &[u8]) -> Option<&'static Encoding> {
    let is_mostly_ascii = |utf16: &&'static Encoding| {
        let text = utf16.decode(head).0;
        let ascii = text.matches(|each| matches!(each, '\t'..='\r' | ' '..='~')).count();
        4 * ascii > head.len() && !text.contains('\0')
    };
    Encoding::for_bom(head)
        .map(|(marked, _)| marked)
        .or([UTF_16LE, UTF_16BE].into_iter().find(is_mostly_ascii))
}

pub(crate) struct TextStream {
    pub(crate) path: PathBuf,
    pub(crate) ended: bool,
    /// Set if a legacy encoding was guessed.
    pub(crate) warning: Option<String>,
    reader: Reader,
    /// Unless it is known, it is guessed at the first byte that is not ASCII, which may come late in a pipe.
    is_known: bool,
    /// Used directly, since encoding_rs_io's reader would replace invalid bytes in silence.
    decoder: Decoder,
}

impl TextStream {
    pub(crate) fn new(stream: Stream, named: Option<TextEncoding>) -> Self {
        let known = named.map(|named| named.0).or(unicode_encoding(&stream.head));
        let (path, decoder) = (stream.path.clone(), known.unwrap_or(UTF_8).new_decoder());
        Self {
            path,
            ended: false,
            warning: None,
            reader: stream.into_reader(),
            is_known: known.is_some(),
            decoder,
        }
    }

    /// For a small file beside the data. Since the `named` encoding may be only the data's, Unicode overrules it.
    pub(crate) fn beside_data(stream: Stream, named: Option<TextEncoding>) -> Result<Self> {
        if named.is_none() || unicode_encoding(&stream.head).is_some() {
            return Ok(Self::new(stream, None));
        }
        let (path, bytes) = (stream.path.clone(), stream.into_source()?.to_vec());
        let named = named.filter(|_| str::from_utf8(&bytes).is_err());
        Ok(Self::new(Stream::of_bytes(&path, bytes)?, named))
    }

    pub(crate) fn encoding(&self) -> &'static str {
        self.decoder.encoding().name()
    }

    /// Adds to `text` until it has `length` bytes or the file ends.
    pub(crate) fn fill(&mut self, text: &mut String, length: usize) -> Result<()> {
        let mut piece = Vec::new();
        while !self.ended && text.len() < length {
            piece.clear();
            self.read(&mut piece, PIECE_BYTES.min(length - text.len()))?;
            if !self.is_known && !piece.is_ascii() {
                self.read(&mut piece, PIECE_BYTES)?;
                self.guess(&piece);
            }
            text.reserve(self.decoder.max_utf8_buffer_length(piece.len()).unwrap_or_default());
            let (outcome, _) = self.decoder.decode_to_string_without_replacement(&piece, text, self.ended);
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

    fn read(&mut self, piece: &mut Vec<u8>, bytes: usize) -> Result<()> {
        if !self.ended {
            let count = self.reader.by_ref().take(bytes as u64).read_to_end(piece);
            self.ended = count.map_err(|cause| unreadable(&self.path, cause))? < bytes;
        }
        Ok(())
    }

    fn guess(&mut self, sample: &[u8]) {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(sample, self.ended);
        let guess = detector.guess(None, Utf8Detection::Allow);
        (self.decoder, self.is_known) = (guess.new_decoder_without_bom_handling(), true);
        let (path, name) = (self.path.display(), guess.name());
        self.warning = (guess != UTF_8).then(|| {
            format!("{path} is not UTF-8, and was read as {name}; if that is wrong, pass --encoding")
        });
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn small_16_bit_numbers_with_zeros_among_them_are_not_text() {
        let bytes = |numbers: [u16; 6]| numbers.map(u16::to_le_bytes).concat();
        assert_eq!(super::unicode_encoding(&bytes([49, 44, 50, 10, 51, 44])), Some(encoding_rs::UTF_16LE));
        assert_eq!(super::unicode_encoding(&bytes([49, 44, 50, 0, 51, 44])), None);
    }
}
