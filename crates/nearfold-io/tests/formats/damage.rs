//! Good files, damaged in many seeded ways, are refused or read whole.

use nearfold_io::{Dataset, Missing, ReadOptions, Result, read_bytes};
use parquet::basic::Compression;
use parquet::file::properties::WriterVersion;

use crate::{Folder, assert_refused, containers, invariants, random_bits, read_as, samples};

const ALPHABET: &[u8] = b"01249,;\t\"\n\r #%.-e/$()'<>fiU\xc3\xff\x7f\0";

/// How many of so many damaged copies are accepted.
fn accepted(target: &str, original: &[u8], copies: usize, random: &mut impl FnMut() -> u32) -> usize {
    assert!(invariants::check(target, original, 1), "a seed for {target} is refused");
    let is_accepted = |_: &usize| {
        let mut bytes = original.to_vec();
        for _ in 0..1 + random() % 4 {
            let (at, byte) = (random() as usize % bytes.len(), ALPHABET[random() as usize % ALPHABET.len()]);
            match random() % 16 {
                0 => bytes.truncate(at + 1),
                1..=3 => bytes.insert(at, byte),
                _ => bytes[at] = byte,
            }
        }
        invariants::check(target, &bytes, random() as u8)
    };
    (0..copies).filter(is_accepted).count()
}

#[test]
fn no_damage_makes_a_parser_panic_or_give_a_broken_matrix() {
    let mut random = random_bits();
    for (parser, original) in samples::seeds() {
        let accepted = accepted(parser, &original, 2000, &mut random);
        assert!((1..2000).contains(&accepted), "{accepted} damaged files for {parser} were accepted");
    }
}

#[test]
fn no_damage_to_a_container_escapes_as_a_panic_or_gives_a_broken_matrix() {
    let mut random = random_bits();
    for seeds in containers::seeds().chunk_by(|a, b| a.0 == b.0) {
        let accepted: usize =
            seeds.iter().map(|(target, seed)| accepted(target, seed, 150, &mut random)).sum();
        assert!((1..150 * seeds.len()).contains(&accepted), "{accepted} for {} were accepted", seeds[0].0);
    }
}

fn read(contents: Vec<u8>) -> Result<Dataset> {
    let options = ReadOptions { all_annotations: true, missing: Missing::Mean, ..ReadOptions::default() };
    read_bytes("input".as_ref(), contents, &options)
}

#[test]
fn a_damaged_part_of_an_hdf5_file_is_not_taken_for_absent() {
    let summary = |data: Dataset| format!("{:?} {:?} {:?}", data.values(), data.names(), data.text());
    for original in
        [containers::anndata(), containers::mudata(), containers::loom(), containers::cell_ranger()]
    {
        let (expected, mut refused) = (summary(read(original.clone()).unwrap()), 0);
        for header in memchr::memmem::find_iter(&original, b"OHDR") {
            let mut bytes = original.clone();
            bytes[header] = 0;
            match read(bytes) {
                Ok(data) => assert_eq!(summary(data), expected, "byte {header}"),
                Err(_) => refused += 1,
            }
        }
        assert!(refused >= 5, "{refused}");
    }
}

#[test]
fn damage_to_a_parquet_file_never_loses_rows_in_silence() {
    let batch = containers::scalars().project(&[0]).unwrap();
    let original = containers::parquet(&batch, Compression::UNCOMPRESSED, WriterVersion::PARQUET_2_0);
    for (at, byte) in (0..original.len()).flat_map(|at| [(at, 0), (at, 2)]) {
        let mut bytes = original.clone();
        bytes[at] = byte;
        assert!(read(bytes).ok().is_none_or(|data| data.rows() == 3), "{byte} at {at}");
    }
}

#[test]
fn an_arrow_footer_cannot_claim_more_than_the_file_has() {
    let original = containers::arrow_file(&containers::scalars(), None);
    let end = original.len() - 10;
    let length = u32::from_le_bytes(*original[end..].first_chunk().unwrap()) as usize;
    let footer = arrow_ipc::root_as_footer(&original[end - length..end]).unwrap();
    let block = footer.recordBatches().unwrap().get(0).0.as_ptr().addr() - original.as_ptr().addr();
    // High bytes of the footer's length, and of the batch's.
    for at in [end + 3, block + 21] {
        let mut bytes = original.clone();
        bytes[at] = 0x7f;
        assert_refused(read_as("t.arrow", &bytes, &ReadOptions::default()), "the file is cut short");
        assert_refused(read(bytes), "the file is cut short");
    }
}

#[test]
fn a_parquet_column_at_a_negative_offset_is_refused_with_the_cause() {
    let original =
        containers::parquet(&containers::scalars(), Compression::SNAPPY, WriterVersion::PARQUET_2_0);
    // The footer's field for the first page's offset, 4. An odd number stands for a negative one.
    let at = memchr::memmem::find(&original, b"\x26\x08").unwrap();
    let bytes = [&original[..=at], &[9], &original[at + 2..]].concat();
    assert_refused(read(bytes), "a column lies outside the file");
}

#[test]
fn an_hdf5_chunk_cannot_claim_more_than_the_file_has() {
    let mut file = hdf5_pure::FileBuilder::new();
    let values = Vec::from_iter(std::iter::repeat_with(random_bits()).take(4000));
    file.create_dataset("x")
        .with_u32_data(&values)
        .with_shape(&[2, 2000])
        .with_chunks(&[2, 2000])
        .with_deflate(1);
    let bytes = file.finish().unwrap();
    assert_eq!(read(bytes.clone()).unwrap().rows(), 2);
    assert_refused(read(bytes[..bytes.len() / 2].to_vec()), "a chunk is longer than the file");
}

#[test]
fn a_zarr_shard_without_chunks_is_refused_with_the_cause() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("x")).unwrap();
    folder.file(
        "x/zarr.json",
        r#"{"node_type": "array", "shape": [2, 2], "data_type": "int8",
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [0, 2]}},
            "codecs": [{"name": "sharding_indexed", "configuration": {"chunk_shape": [2, 2], "index_codecs": ["bytes"]}}]}"#,
    );
    let options = ReadOptions { key: Some("/".into()), ..ReadOptions::default() };
    assert_refused(folder.read("x", &options), "its shards do not hold whole chunks");
}
