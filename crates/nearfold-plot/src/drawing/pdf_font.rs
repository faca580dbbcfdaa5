//! Embeds the font in a PDF, with what a viewer needs to search and copy the text.
//!
//! Each character has a code of its own, even one that the font lacks, so that it is still copied as itself.

use std::collections::BTreeSet;
use std::io::{self, Write};

use ab_glyph::Font;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Filter, Name, Pdf, Rect, Ref, Str};

use super::font;
use super::shapes::HALF_DIGIT;

/// A subset's name starts with six capitals of any choice.
const NAME: Name<'_> = Name(b"NRFOLD+OpenSans");
const IDENTITY: SystemInfo<'_> =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

/// A PDF measures glyphs in thousandths of an em.
const EM: f32 = 1000.0;
/// From the font's `head` table.
const BOUNDS: Rect = Rect { x1: -550.0, y1: -271.0, x2: 1205.0, y2: 1048.0 };
const STEM_WIDTH: f32 = 80.0;

/// The characters of a document in rising order. Their codes count from 1.
pub(super) struct Alphabet(Vec<char>);

impl Alphabet {
    pub(super) fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        Self(
            BTreeSet::from_iter(texts.flat_map(str::chars))
                .into_iter()
                .take(usize::from(u16::MAX - 1))
                .collect(),
        )
    }

    pub(super) fn encode(&self, text: &str) -> Vec<u8> {
        let code = |character| self.0.binary_search(&character).map_or(0, |at| at as u16 + 1);
        text.chars().map(code).flat_map(u16::to_be_bytes).collect()
    }

    /// Writes the font's objects, numbered from `next`, and returns the one that a page refers to.
    pub(super) fn embed(&self, pdf: &mut Pdf, next: &mut Ref) -> io::Result<Ref> {
        let [composite, glyphs, descriptor, file, to_glyph, to_unicode] = [(); 6].map(|()| next.bump());
        let sized = font::sized(EM);
        (pdf.type0_font(composite).base_font(NAME).encoding_predefined(Name(b"Identity-H")))
            .descendant_font(glyphs)
            .to_unicode(to_unicode);
        (pdf.cid_font(glyphs).subtype(CidFontType::Type2).base_font(NAME).system_info(IDENTITY))
            .font_descriptor(descriptor)
            .cid_to_gid_map_stream(to_glyph)
            .widths()
            .consecutive(1, self.0.iter().map(|&character| font::advance(character, EM)));
        (pdf.font_descriptor(descriptor)
            .name(NAME)
            .flags(FontFlags::SYMBOLIC)
            .bbox(BOUNDS)
            .italic_angle(0.0))
        .ascent(ab_glyph::ScaleFont::ascent(&sized))
        .descent(ab_glyph::ScaleFont::descent(&sized))
        .cap_height(2.0 * HALF_DIGIT * EM)
        .stem_v(STEM_WIDTH)
        .font_file2(file);
        (pdf.stream(file, &deflated(font::FILE)?).filter(Filter::FlateDecode))
            .pair(Name(b"Length1"), font::FILE.len() as i32);

        let ids = [0].into_iter().chain(self.0.iter().map(|&character| sized.font.glyph_id(character).0));
        pdf.stream(to_glyph, &Vec::from_iter(ids.flat_map(u16::to_be_bytes)));
        let mut characters = UnicodeCmap::<u16>::new(Name(b"Custom"), IDENTITY);
        self.0.iter().zip(1..).for_each(|(&character, code)| characters.pair(code, character));
        pdf.cmap(to_unicode, &characters.finish());
        Ok(composite)
    }
}

pub(super) fn deflated(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(4));
    encoder.write_all(bytes)?;
    encoder.finish()
}
