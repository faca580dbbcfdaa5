//! What a column's name suggests that it holds.

/// What is counted, in a name such as `userid` or `patient_no`.
const ENTITIES: &str = "account animal article author case cell client customer doc document donor event gene \
    image individual item member mouse movie node object order paper participant patient person player product \
    record respondent row run sample session specimen student subject track transaction user";

/// More entities and abbreviations, which suggest an id only with `id` or `no` after them.
const STEMS: &str = "area chat city clinic company country county cust data device driver emp employee enc \
    encounter fam family firm geo hh hosp hospital house household ind indiv job loan media part pat photo plot post \
    prod pt rat rec resp school site station store study sub subj teacher team trial usubj video visit";

/// Entities whose number is as often an amount as an id, as in `cell_number`.
const COUNTED: &str = "cell event gene node object";

/// Entities that have several rows each. Such a column is an id, unless it holds counts.
const SUBJECTS: &str = "animal client customer household individual member mouse person player rat user";

/// Names of ids that may repeat, as with several rows for one patient.
const IDS: &str = "uid uuid guid pmid pmcid pid eid iid idx mrn seqn rowname rownames level0 patient subject \
    subj participant respondent donor sample specimen barcode accession";

/// Names that measurements have too: `NO` is a gas, and `key` a song's.
const POSSIBLE_IDS: &str = "no nr key serial cid fid gid oid rid sid tid";

/// Endings of words and genes that are no ids.
const WORDS_IN_ID: &str = "acid aid amid aphid arid atid bid brid capsid carotid covid david eyelid grid hominid \
    humid lipid madrid olid oid orchid plasmid rapid rigid uid valid vivid";

/// Names of groups, and of what nearfold itself adds.
const GROUPS: &str = "batch category celltype class cohort group landmark lane replicate site";

/// Words that name groups at the end of a name too, as in `pred_label`.
const LAST_WORDS_OF_GROUPS: &str = "cluster kmeans label labels leiden louvain plate well";

/// Names that amounts have too: `species` may be their number.
const POSSIBLE_GROUPS: &str = "condition fold species split wells";

/// Last words that may name a group or a measurement, as in `working_class`.
const LAST_WORDS_OF_POSSIBLE_GROUPS: &str = "batch class clusters";

/// First words that make such a name a group for certain, as in `seurat_clusters`.
const ORIGINS_OF_GROUPS: &str = "kmeans metadata pred predicted seurat target true";

/// Words that show a name to be an amount, as in `n_clusters` or `sales_to_date`.
pub(super) const AMOUNTS: &str = "n num number count total per in of to from since";

const MAPS: &str = "umap tsne optsne phate pacmap trimap densmap";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hint {
    Id,
    /// An id that repeats, unless its values look like counts.
    Subject,
    /// An id only if its values are distinct.
    PossibleId,
    /// What is to be predicted, which need not be whole numbers.
    Target,
    Group,
    /// A group only if it has few values.
    PossibleGroup,
    Date,
    /// A date only if its values look so.
    PossibleDate,
}

pub(super) fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// In lower case, split at marks and at `camelCase`, without the `_input` that an output adds to a repeat.
pub(super) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut follows_lower) = (String::new(), false);
    for character in name.trim_end_matches("_input").chars() {
        spaced.extend((follows_lower && character.is_uppercase()).then_some(' '));
        spaced.extend(character.to_lowercase());
        follows_lower = character.is_lowercase();
    }
    spaced
        .split(|mark: char| !mark.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// Whether the name can only be that of row names or ids: `id`, `cell_id`, `cellID`, `index`.
pub fn is_id(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(['_', ' ', '.', '-']).next();
    let stem = name.strip_suffix("ID").or(name.strip_suffix("Id"));
    matches!(lower.as_str(), "index" | "row" | "unnamed: 0" | "#" | "__index_level_0__")
        || last_word == Some("id")
        || stem.is_some_and(|stem| stem.ends_with(char::is_lowercase))
}

pub(super) fn hint(name: &str) -> Option<Hint> {
    // What R and pandas call row names that they read back.
    if ["X", "X.1", "X.2", "...1"].contains(&name) || name.starts_with("Unnamed: 0.") {
        return Some(Hint::PossibleId);
    }
    if is_id(name) || name.starts_with("__index_level_") {
        return Some(Hint::Id);
    }
    let words = words(name);
    let (first, last, whole) = (words.first()?.as_str(), words.last()?.as_str(), words.concat());
    let is_with = |list: &str, endings: &str| {
        endings.split(' ').filter_map(|ending| whole.strip_suffix(ending)).any(|stem| is_listed(stem, list))
    };
    let is_word = || WORDS_IN_ID.split(' ').any(|word| last.ends_with(word));
    // `cluster_k5` and `clusters_res0.8`, but not `cluster_5`, which may count that cluster's cells.
    let has_setting = words.get(1).is_some_and(|second| {
        is_listed(second.trim_end_matches(|digit: char| digit.is_ascii_digit()), "k res resolution")
    });
    let is_amount = words.iter().any(|word| is_listed(word, AMOUNTS));
    // `id_patient` is an id, but `ID1` and `ID-2` are genes.
    let starts_as_id = first == "id" && words.len() > 1 && last.starts_with(char::is_alphabetic);
    Some(match whole.as_str() {
        _ if is_listed(&whole, IDS) || is_listed(last, "uid uuid pmid") || starts_as_id => Hint::Id,
        _ if is_with(ENTITIES, "id ids no nr idx key code name") || is_with(STEMS, "id no nr") => Hint::Id,
        _ if is_listed(&whole, SUBJECTS) => Hint::Subject,
        _ if first == "y" && words.len() == 2 && is_listed(last, "true pred hat test train") => Hint::Target,
        "label" | "labels" | "target" => Hint::Target,
        "date" | "datetime" | "dob" | "birthdate" | "dateofbirth" => Hint::Date,
        _ if is_listed(&whole, GROUPS) || is_listed(first, "leiden louvain") || whole.contains("snnres") => {
            Hint::Group
        }
        _ if is_listed(first, "cluster clusters kmeans") && has_setting => Hint::Group,
        _ if !is_amount && is_listed(last, LAST_WORDS_OF_GROUPS) => Hint::Group,
        _ if !is_amount && is_listed(last, LAST_WORDS_OF_POSSIBLE_GROUPS) => {
            if is_listed(first, ORIGINS_OF_GROUPS) { Hint::Group } else { Hint::PossibleGroup }
        }
        _ if is_listed(&whole, POSSIBLE_GROUPS) || first == "kmeans" && last.parse::<u32>().is_ok() => {
            Hint::PossibleGroup
        }
        _ if is_listed(first, "batch cluster class label plate well")
            && words.len() == 2
            && is_listed(last, "no nr num number idx code name") =>
        {
            Hint::Group
        }
        _ if !is_amount && words.iter().any(|word| word == "date") => Hint::PossibleDate,
        _ if is_listed(&whole, POSSIBLE_IDS) || is_listed(&whole, ENTITIES) => Hint::PossibleId,
        _ if is_with(COUNTED, "num number") => return None,
        _ if is_with(ENTITIES, "num number index") => Hint::PossibleId,
        _ if last.ends_with("id") && (is_listed(last, POSSIBLE_IDS) || last.len() > 4 && !is_word()) => {
            Hint::PossibleId
        }
        _ => return None,
    })
}

/// The name of a map's coordinate without its axis, so that those of one map have the same:
/// `umap1`, `UMAP_2`, `X_tsne_0` or `t-SNE x`.
pub fn map_of(name: &str) -> Option<String> {
    let whole = words(name).concat();
    let stem =
        whole.strip_suffix(['x', 'y', 'z']).unwrap_or(whole.trim_end_matches(|c: char| c.is_ascii_digit()));
    let is_map =
        stem.len() < whole.len() && MAPS.split(' ').any(|map| stem.trim_end_matches("dim").ends_with(map));
    is_map.then(|| format!("{stem}{}", &name[name.trim_end_matches("_input").len()..]))
}

/// Whether the column is an axis beside another, as `X` is beside `Y`.
pub(super) fn is_axis(name: &str, header: &[String]) -> bool {
    let others = match name {
        "X" => ["Y", "Z"],
        "Y" | "Z" => ["X", "X"],
        "x" => ["y", "z"],
        "y" | "z" => ["x", "x"],
        _ => return false,
    };
    header.iter().any(|other| others.contains(&other.as_str()))
}

/// Whether the other columns show that a name is a measurement's: `y_true` beside `x_true`, or a processor's
/// `user` time beside `idle`.
pub(super) fn is_measured(name: &str, header: &[String]) -> bool {
    let has = |wanted: &str| header.iter().any(|other| other.eq_ignore_ascii_case(wanted));
    is_axis(name, header)
        || name.strip_prefix(['y', 'Y']).is_some_and(|rest| has(&format!("x{rest}")))
        || (name.eq_ignore_ascii_case("user") && ["system", "sys", "idle"].into_iter().any(has))
}

/// Whether the column is one of the pair `predicted_NAME` and `predicted_NAME_confidence`, as `transform` writes it.
pub(super) fn is_prediction(name: &str, header: &[String]) -> bool {
    let name = name.trim_end_matches("_input");
    let has = |wanted: &str| header.iter().any(|other| other.trim_end_matches("_input") == wanted);
    name.starts_with("predicted_")
        && (name.strip_suffix("_confidence").is_some_and(has) || has(&format!("{name}_confidence")))
}

/// Whether the name is that of a place on a plate, so that `4E12` under it is no number.
pub fn is_position(name: &str) -> bool {
    words(name).iter().any(|word| word.starts_with("well") || is_listed(word, "pos position"))
}

pub(super) fn is_time(name: &str) -> bool {
    words(name).iter().any(|word| word.starts_with("time") || is_listed(word, "t ts epoch seconds"))
}
