//! What the words in a channel's name say: its detector, the measure of the pulse, a metal, or no marker at all.

/// How a detector's pulse is turned into a number.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) enum Measure {
    Area,
    Height,
    Width,
}

/// A name such as `FL2-H`, `FL2 INT LOG` or `Comp-FITC-A`, taken apart.
pub(crate) struct Pulse {
    /// In lower case, without punctuation.
    pub(crate) detector: String,
    /// Analogue instruments record the height unless they say otherwise.
    pub(crate) measure: Measure,
    /// FlowJo exports compensated channels under a prefix, often beside the raw ones.
    pub(crate) is_compensated: bool,
}

impl Pulse {
    pub(crate) fn of(name: &str) -> Self {
        let name = name.to_lowercase();
        let bare = ["fjcomp-", "comp-"].iter().find_map(|prefix| name.strip_prefix(prefix));
        let (mut rest, mut measure) = (bare.unwrap_or(&name), Measure::Height);
        while let Some((start, last)) = rest.rsplit_once(['-', ' ', '_', '.']) {
            match last.trim_start_matches("lin").trim_start_matches("log") {
                "" => {}
                "a" | "area" | "int" | "alin" | "alog" => measure = Measure::Area,
                "h" | "height" | "peak" | "hlin" | "hlog" => measure = Measure::Height,
                "w" | "width" | "tof" => measure = Measure::Width,
                _ => break,
            }
            rest = start;
        }
        Self { detector: normalized(rest), measure, is_compensated: bare.is_some() }
    }
}

/// The form in which `HLA-DR` and `hladr` are one name.
pub(crate) fn normalized(name: &str) -> String {
    name.to_lowercase().chars().filter(|&letter| letter.is_alphanumeric() || letter == '+').collect()
}

/// The element and mass of a mass cytometer's channel: `Nd142Di`, `CD19(Nd142)Dd`, `142Nd`.
pub(crate) fn isotope(name: &str) -> Option<(&str, &str)> {
    const MASSES: std::ops::RangeInclusive<u32> = 75..=209;
    let name = name.strip_suffix("Di").or(name.strip_suffix("Dd")).unwrap_or(name);
    let name = name.trim_end_matches(')').rsplit('(').next()?;
    let (element, mass) = (name.trim_matches(char::is_numeric), name.trim_matches(char::is_alphabetic));
    let is_element = matches!(element.as_bytes(), [b'A'..=b'Z'] | [b'A'..=b'Z', b'a'..=b'z'] | b"BCKG");
    (is_element && MASSES.contains(&mass.parse().ok()?)).then_some((element, mass))
}

/// A `label` without the metal of its channel, `name`: `CD19` of `142Nd_CD19`.
pub(crate) fn without_metal(label: &str, name: &str) -> String {
    let Some((element, mass)) = isotope(name) else { return label.to_owned() };
    let spellings = [format!("{element}{mass}"), format!("{mass}{element}")];
    let is_metal = |word: &str| {
        let word = word.strip_suffix("Di").unwrap_or(word);
        // The antigen CD114 is not cadmium.
        !word.starts_with("CD") && spellings.iter().any(|metal| metal.eq_ignore_ascii_case(word))
    };
    let words = label.split(['_', ' ', '-', '(', ')']);
    let is_kept = |word: &&str| !is_metal(word) && !["", "Di", "Dd", element, mass].contains(word);
    words.filter(is_kept).collect::<Vec<_>>().join(" ")
}

/// The runs of letters, in lower case. `FileNum` has two.
fn words(name: &str) -> Vec<String> {
    let letters: Vec<_> = name.chars().collect();
    let runs = letters
        .chunk_by(|a, b| a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase()));
    runs.filter(|run| run[0].is_alphabetic()).map(|run| String::from_iter(run).to_lowercase()).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// Words that mark an instrument's own channel only at the start of a name. Later, `width` is a pulse's measure.
const FIRST_WORDS: &str = "bsc hdr center offset width pulse trigger residual amplitude doublet \
    well tray plate sort sorted label gate population subset lightloss predicted";

/// Of scatter and time, and of what programs add when they pool, clean, cluster or embed events.
const ANY_WORDS: &str = "scatter time timestamp event events eventnum eventid length index number num \
    file filenum fileid filename sample sampleid cellid originalid batch dist distance mahalanobis omiq \
    cluster clusters clusterid metacluster som flowsom phenograph leiden louvain qcvector \
    sne tsne visne optsne umap phate trimap pacmap embedsom novelty landmark";

/// Words that only give the measure or the unit of the word before.
const QUALIFIERS: &str = "a h w x y area height lin log id no count stamp s ms sec";

/// `FSCN1` is a gene.
fn is_bookkeeping_word(word: &str) -> bool {
    is_among(word, ANY_WORDS)
        || ["fsc", "ssc"].iter().any(|scatter| word.starts_with(scatter) || word.ends_with(scatter))
            && word != "fscn"
}

/// Whether a name starts as scatter's does: `SS INT` and `SSC1-A`, but not `ssDNA`, `SS18` or `SSC5D`.
fn starts_as_scatter(name: &str) -> bool {
    let first = name.split(|mark: char| !mark.is_alphanumeric()).next().unwrap_or_default().to_lowercase();
    let stem = first.trim_end_matches(char::is_numeric).trim_end_matches(['a', 'h', 'w']);
    is_among(&first, "fs ss") || stem.ends_with("fsc") || stem.ends_with("ssc")
}

/// Whether a free-text label is that of scatter, time or bookkeeping. Markers such as `Sort1` and `Som` only
/// start alike, so the whole of it must be.
pub(crate) fn is_bookkeeping_label(label: &str) -> bool {
    let (words, is_numbered) = (words(label), label.contains(char::is_numeric));
    let is_known = |word: &String| {
        (is_among(word, ANY_WORDS) && word != "som") || (is_among(word, FIRST_WORDS) && !is_numbered)
    };
    starts_as_scatter(label)
        || (words.first().is_some_and(is_known)
            && words.iter().all(|word| is_known(word) || is_among(word, QUALIFIERS)))
}

/// Whether a channel's own name is that of scatter, time or bookkeeping.
pub fn is_bookkeeping(name: &str) -> bool {
    let words = words(name);
    // `Id2` and `IdU` are markers, and `PC5` is a dye.
    let is_id = words.last().is_some_and(|last| last == "id") && name.ends_with(['d', 'D']);
    let is_component = name.strip_prefix("pc").is_some_and(|rest| rest.starts_with(char::is_numeric));
    // `FS00-A` is scatter on a ZE5.
    let is_scatter = self::words(&name.to_lowercase()).first().is_some_and(|first| is_among(first, "fs ss"));
    let is_instrument = words.first().is_some_and(|first| is_among(first, FIRST_WORDS));
    is_id || is_component || is_scatter || is_instrument || words.iter().any(|word| is_bookkeeping_word(word))
}

/// Whether a label is a way to write "no label".
pub(crate) fn is_placeholder(label: &str) -> bool {
    let label = normalized(label);
    label.is_empty() || is_among(&label, "na none null nan")
}

/// Whether a label is that of an unused channel, or of a reagent that tells samples, beads and debris apart.
pub(crate) fn is_control(label: &str, is_mass: bool) -> bool {
    let words = words(label);
    let has = |list: &str| words.iter().any(|word| is_among(word, list));
    // `HLA-BC` and `DNA-PK` are markers, and under a laser DNA content is a measurement.
    let is_only = |list: &str| !words.is_empty() && words.iter().all(|word| is_among(word, list));
    let is_numbered = |stem: &str| {
        let label = normalized(label);
        label.trim_end_matches(char::is_numeric).ends_with(stem) && label.ends_with(char::is_numeric)
    };
    has("barcode barcodes barcoding intercalator cisplatin")
        || is_only("empty blank unused")
        || (has("bc") && is_numbered("bc"))
        || (is_only("dna") && is_numbered("dna"))
        || (is_mass && (is_only("bc mcb iridium") || (has("dna") && is_only("dna ir rh"))))
        || (is_mass
            && has("bead beads eq eqbead eqbeads bckg background environ viability live dead livedead"))
        || (is_mass && is_among(&normalized(label), "ld cis cispt cisp"))
}
