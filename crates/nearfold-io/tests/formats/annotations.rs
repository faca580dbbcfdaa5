//! Ids, labels, dates and earlier maps are carried, and measurements that look like them are not.

use std::io::Cursor;
use std::path::PathBuf;

use nearfold_annotations::find_annotations;
use nearfold_io::{Columns, Dataset, MatrixFormat, ReadOptions, write_dataset};

use crate::{Folder, assert_refused, read_as};

const ROWS: usize = 101;

type Column<'a> = (&'a str, fn(usize) -> String);

fn shuffled(row: usize) -> String {
    (row * 37 % ROWS + 1).to_string()
}

fn scattered(row: usize) -> String {
    (row * 37 % ROWS * 811 + 30_000_001).to_string()
}

fn class(row: usize) -> String {
    (row * row % 7).to_string()
}

fn many(row: usize) -> String {
    (row * 37 % ROWS % 70 + 1).to_string()
}

fn real(row: usize) -> String {
    format!("{:.3}", (row as f64).sin())
}

fn csv(columns: &[Column<'_>], rows: std::ops::Range<usize>) -> String {
    let line = |row| Vec::from_iter(columns.iter().map(|column| column.1(row))).join(",") + "\n";
    Vec::from_iter(columns.iter().map(|column| column.0)).join(",")
        + "\n"
        + &rows.map(line).collect::<String>()
}

fn read(columns: &[Column<'_>], options: &ReadOptions) -> Dataset {
    read_as("t.csv", csv(columns, 0..ROWS), &ReadOptions { chunk_bytes: Some(400), ..options.clone() })
        .unwrap()
}

/// The names of the embedded columns, on which CSV, Parquet and the rule alone must agree.
#[track_caller]
fn embedded(columns: &[Column<'_>]) -> String {
    let names = read(columns, &ReadOptions::default()).names().unwrap().join(",");
    let all =
        read(columns, &ReadOptions { columns: Columns::Only(vec!["all".into()]), ..Default::default() });
    assert_eq!(all.columns(), columns.len());
    let mut file = Cursor::new(Vec::new());
    write_dataset(&all, MatrixFormat::Parquet, &mut file).unwrap();
    let parquet = read_as("t.parquet", file.into_inner(), &ReadOptions::default()).unwrap();
    assert_eq!(parquet.names().unwrap().join(","), names);
    let found = find_annotations(all.names().unwrap(), ROWS, |row, column| all.exact(row, column));
    let kept = columns.iter().zip(found).filter(|(_, found)| !found);
    assert_eq!(Vec::from_iter(kept.map(|(column, _)| column.0)).join(","), names);
    names
}

#[test]
fn ids_labels_and_dates_are_carried_with_their_spelling() {
    let cases: [Column<'_>; 9] = [
        ("userid uid PMID patient X level_0 id_patient subjectNo trialid ...1", scattered),
        ("n population", shuffled),
        ("n", |row| (1_700_000_000 + row * 37 % ROWS).to_string()),
        ("patient label Cluster batch class seurat_clusters leiden_0.5 cluster_input y", class),
        ("label target y_true y_pred", real),
        (
            "subj subjid USUBJID ptid hhid studyid user mouse animal cluster cluster_k5 seurat_clusters class",
            many,
        ),
        ("mouse species size_class clusters kmeans_5", |row| (row % 7).to_string()),
        ("date visit_date", |row| (20_240_101 + row % 28).to_string()),
        ("well Metadata_Well", |row| format!("{}E{}", row % 4 + 1, row % 12 + 1)),
    ];
    for (name, cell) in cases.iter().flat_map(|(names, cell)| names.split(' ').map(|name| (name, *cell))) {
        let columns = [("a", real as fn(_) -> _), (name, cell), ("b", class)];
        assert_eq!(embedded(&columns), "a,b", "{name}");
        let data = read(&columns, &ReadOptions::default());
        assert_eq!(data.carried[0].cells, Vec::from_iter((0..ROWS).map(cell)), "{name}");
        assert!(data.warnings.is_empty(), "{name}: {:?}", data.warnings);
    }
}

#[test]
fn measurements_that_look_like_annotations_stay_embedded() {
    let cases: [Column<'_>; 8] = [
        ("population BID Bid ID1 ID2 Id3 lipid uric_acid time", scattered),
        ("X NO key cell_number n_clusters cluster_size batch_size days_to_date pc1 level_1", class),
        ("X uid patient cluster batch well y", real),
        ("cell_number gene_number foreign_aid medicaid Madrid price_mid plasmid", scattered),
        ("first_class working_class species clusters wells cluster_5", many),
        ("mouse animal user", |row| (row % 5 * (row % 3)).to_string()),
        ("time t", |row| (1_700_000_000 + row).to_string()),
        ("dose", |row| format!("1E{}", row % 4)),
    ];
    for (name, cell) in cases.iter().flat_map(|(names, cell)| names.split(' ').map(|name| (name, *cell))) {
        assert_eq!(embedded(&[("a", real), (name, cell), ("b", class)]), format!("a,{name},b"));
    }
    assert_eq!(embedded(&[("X", shuffled), ("Y", scattered)]), "X,Y");
    assert_eq!(embedded(&[("a", shuffled), ("b", shuffled), ("c", shuffled), ("d", real)]), "a,b,c,d");
    assert_eq!(embedded(&[("label", class)]), "label");
    assert_eq!(embedded(&[("x_true", real), ("y_true", real)]), "x_true,y_true");
    assert_eq!(embedded(&[("user", many), ("idle", many)]), "user,idle");
    assert_eq!(read_as("t.csv", "a,X\n2,7\n1,9\n3,4\n", &ReadOptions::default()).unwrap().columns(), 2);

    let words: Vec<_> =
        (0..60).map(|at| if at == 30 { "patient".into() } else { format!("word{at}") }).collect();
    let count: fn(usize) -> String = |row| u8::from(row % 9 == 0).to_string();
    assert_eq!(embedded(&Vec::from_iter(words.iter().map(|word| (word.as_str(), count)))), words.join(","));

    let line = |row: usize| Vec::from_iter((0..30).map(|at| row.abs_diff(at).to_string())).join(",") + "\n";
    let options = ReadOptions { header: Some(false), ..Default::default() };
    assert_eq!(read_as("t.csv", (0..30).map(line).collect::<String>(), &options).unwrap().columns(), 30);
}

#[test]
fn an_earlier_map_is_carried_beside_data_and_embedded_beside_labels() {
    for [x, y] in [["umap1", "umap2"], ["tSNE_1", "tSNE_2"], ["X_umap_0", "X_umap_1"], ["UMAP x", "UMAP y"]] {
        let data: [Column<'_>; 5] = [("pc1", real), ("pc2", real), (x, real), (y, real), ("novelty", real)];
        assert_eq!(embedded(&data), "pc1,pc2");
        let beside = |others: &[Column<'_>]| embedded(&[others, &[(x, real), (y, real)]].concat());
        let unclear =
            read_as("t.csv", csv(&[("mass", real), (x, real), (y, real)], 0..ROWS), &ReadOptions::default());
        let help = unclear.err().unwrap().help().unwrap().to_owned();
        assert!(help.contains(&format!("--columns {x},{y} or --columns mass")), "{help}");
        assert_eq!(beside(&[("q1", class), ("q2", class), ("q3", class)]), "q1,q2,q3");
        assert_eq!(beside(&[("area", scattered), ("population", scattered)]), "area,population");
        assert_eq!(beside(&[("n", shuffled), ("digit", class), ("cluster", class)]), format!("{x},{y}"));
        let layout = ReadOptions { columns: Columns::Numbered(&["tsne", "umap"]), ..Default::default() };
        assert_eq!(read(&data, &layout).names().unwrap(), [x, y]);
        let both = [&data[..], &[("tsne1", real), ("tsne2", real)]].concat();
        assert_eq!(read(&both, &layout).names().unwrap(), ["tsne1", "tsne2"]);
    }
}

#[test]
fn labels_before_principal_components_are_carried() {
    let beside = |others: &[Column<'_>]| embedded(&[others, &[("pc1", real), ("pc2", real)]].concat());
    assert_eq!(beside(&[("n", shuffled), ("digit", class)]), "pc1,pc2");
    assert_eq!(beside(&[("mass", real)]), "mass,pc1,pc2");
    assert_eq!(beside(&[("q1", class), ("q2", class)]), "q1,q2,pc1,pc2");
}

#[test]
fn words_stay_embedded_in_a_table_of_words_and_its_labels_do_not() {
    let mut words: Vec<_> = ('a'..='z').map(|letter| format!("{letter}ing")).collect();
    words.splice(3..3, "cluster labels date id index patient".split(' ').map(String::from));
    words.push("well".into());
    let counts: fn(usize) -> String = |row| (row + 1).trailing_zeros().to_string();
    let weights: fn(usize) -> String = |row| (0.125 * f64::from((row + 1).trailing_zeros())).to_string();
    for cell in [counts, weights] {
        let mut columns = Vec::from_iter(words.iter().map(|word| (word.as_str(), cell)));
        assert_eq!(embedded(&columns), words.join(","));
        columns.insert(0, ("row", shuffled));
        columns.extend([("batch", class as fn(_) -> _), ("label", |row: usize| (row % 2).to_string())]);
        assert_eq!(embedded(&columns), words.join(","));
    }
}

#[test]
fn the_description_names_every_carried_column_of_numbers() {
    let text: fn(usize) -> String = |row| format!("r{row}");
    let mut columns = Vec::from_iter("a b c d e f g h".split(' ').map(|name| (name, text)));
    columns.splice(4..4, [("userid", shuffled as fn(_) -> _), ("label", class), ("mass", real)]);
    assert_eq!(
        read(&columns, &ReadOptions::default()).describe_columns(),
        r#"1 column ("mass"); carried, not embedded: "userid", "label", "a", "b", "c", ..., "g", "h""#
    );
}

#[test]
fn a_model_finds_the_annotations_that_it_was_fitted_on() {
    let columns: [Column<'_>; 3] = [("userid", shuffled), ("label", class), ("a", real)];
    let named = Columns::Named(vec!["a".into(), "label".into(), "userid".into()]);
    assert_eq!(read(&columns, &ReadOptions { columns: named, ..Default::default() }).columns(), 3);
    assert_eq!(read(&columns, &ReadOptions { expected_columns: Some(3), ..Default::default() }).columns(), 3);

    // Without a header, the number of its columns tells whether the ids were among them.
    let path = Folder::new();
    let path = path.file("t.csv", csv(&columns, 0..ROWS).split_once('\n').unwrap().1);
    for expected in [2, 3] {
        let options =
            ReadOptions { expected_columns: Some(expected), chunk_bytes: Some(300), ..Default::default() };
        let chunks = nearfold_io::read_chunks(&path, &[] as &[PathBuf], &options).unwrap();
        let shapes =
            Vec::from_iter(chunks.map(Result::unwrap).map(|chunk| (chunk.columns(), chunk.carried.len())));
        assert!(
            shapes.len() > 2 && shapes.iter().all(|&shape| shape == (expected, 3 - expected)),
            "{shapes:?}"
        );
    }
}

#[test]
fn pooled_files_agree_on_their_annotations() {
    let folder = Folder::new();
    let name: fn(usize) -> String = |row| format!("r{row}");
    let columns: [Column<'_>; 4] =
        [("name", name), ("n", |row| row.to_string()), ("X", scattered), ("a", real)];
    // A count may go on in the next file or start again, and three rows could not show that `X` is an id.
    for rows in [50..53, 0..3] {
        let (first, more) =
            (folder.file("a.csv", csv(&columns, 0..50)), folder.file("b.csv", csv(&columns, rows)));
        let data = nearfold_io::read(&first, &[more], &ReadOptions::default()).unwrap();
        assert_eq!(
            data.describe(),
            r#"53 rows x 1 column ("a"); carried, not embedded: "name", "n", "X", "sample""#
        );
        assert_eq!(data.values()[1], 0.841);
    }
}

#[test]
fn codes_that_read_as_numbers_are_text() {
    let clone: fn(usize) -> String = |row| format!("{}{}12", row % 9, if row % 3 == 2 { 'D' } else { 'E' });
    let well: fn(usize) -> String = |row| format!("{}E{}", row % 9 + 1, row % 12 + 1);
    let padded: fn(usize) -> String = |row| format!("{:04}", 7 * row);
    for (name, cell) in [("what", clone), ("what", padded), ("well_position", well), ("Well_pos", well)] {
        let data = read(&[(name, cell), ("a", real), ("b", real)], &ReadOptions::default());
        assert_eq!((data.columns(), &data.warnings[..]), (2, &[][..]));
        assert_eq!(data.carried[0].cells, Vec::from_iter((0..ROWS).map(cell)));
    }
    let gaps =
        read(&[("batch", |row| ["1", "NA", "2b"][row % 3].into()), ("a", real)], &ReadOptions::default());
    assert_eq!((gaps.columns(), &gaps.carried[0].cells[1][..]), (1, "NA"));
}

#[test]
fn ids_with_grouped_digits_are_whole_numbers() {
    for text in ["userid;a\n18.586;0,5\n1.977;2,25\n", "cell_id,a\n\"18,586\",0.5\n\"1,977\",2.25\n"] {
        assert_eq!(read_as("t.csv", text, &ReadOptions::default()).unwrap().values(), [0.5, 2.25]);
    }
}

#[test]
fn a_table_with_cells_in_its_columns_is_refused_unless_it_is_turned() {
    let table = |names: [&str; 3], rows: [&str; 3]| {
        format!(",{}\n{},0,3,1\n{},2,0,2\n{},1,2,0\n", names.join(","), rows[0], rows[1], rows[2])
    };
    let read = |text: &str| read_as("t.csv", text, &ReadOptions::default());
    let cells = ["AAACCTGAGAAACCAT-1", "s1_AAACCTGAGAAACCGC", "AAACATACAACCAC.1"];
    let genes = table(cells, ["CD4", "CD8A", "cluster"]);
    assert_refused(read(&genes), "pass --transpose");
    let unnamed = |rows: &str| read(&format!("{}\n{rows}", cells.join(",")));
    assert_refused(unnamed("0,3,1\n2,0,2\n1,2,0\n"), "pass --transpose");
    for distances in ["0,3,1\n3,0,2\n1,2,0\n", "0,0,0\n3,0,0\n1,2,0\n"] {
        assert_eq!(unnamed(distances).unwrap().columns(), 3);
    }
    let turned = read_as("t.csv", &genes, &ReadOptions { transpose: true, ..Default::default() }).unwrap();
    assert_eq!(
        turned.describe(),
        r#"3 rows x 2 columns ("CD4", "CD8A"); carried, not embedded: "id", "cluster""#
    );
    let chosen = ReadOptions { columns: Columns::Only(vec!["2-4".into()]), ..Default::default() };
    assert_eq!(read_as("t.csv", &genes, &chosen).unwrap().columns(), 3);
    let (motifs, guides) = (["ACGTAC", "ACGTAG", "ACGTAT"], ["ACGTACGTACGTACGTACGT"; 3]);
    for text in [table(cells, cells), table(motifs, ["a", "b", "c"]), table(guides, ["a", "b", "c"])] {
        assert_eq!(read(&text).unwrap().columns(), 3);
    }
}
