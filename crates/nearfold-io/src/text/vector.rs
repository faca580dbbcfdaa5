//! Recognises a vector that was saved as text, as pandas writes a column of lists or arrays.

/// How many entries the `field` shows, if it is such as `[0.1, 0.2]`, `[0.1 ... 0.9]` or `{0.1,0.2}`.
pub(crate) fn vector_length(field: &str) -> Option<usize> {
    let entries = field.trim().strip_prefix(['[', '{'])?.strip_suffix([']', '}'])?;
    let is_entry = |entry: &str| {
        // NumPy 2 writes `np.float32(0.1)`.
        let digits = entry.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')).unwrap_or(entry);
        entry == "..." || digits.parse::<f64>().is_ok()
    };
    let mut entries = entries.split([',', ' ', '\n', '\r']).filter(|entry| !entry.is_empty());
    entries.try_fold(0, |count, entry| is_entry(entry).then_some(count + 1)).filter(|&count| count > 1)
}

/// Whether most of a column's filled `fields` are vectors, all of one length. Lists of tags or tokens vary.
pub(crate) fn holds_vectors(fields: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let (mut lengths, mut others) = (Vec::new(), 0);
    for field in fields {
        match vector_length(field.as_ref()) {
            Some(length) => lengths.push(length),
            None => others += usize::from(!super::number::is_missing(field.as_ref())),
        }
    }
    lengths.len() > others && lengths.iter().all(|&length| length == lengths[0])
}
