//! Rows are chosen by conditions or at random, and columns by patterns and lists.

use nearfold_io::{Assay, Columns, Condition, Counts, Dataset, Missing, ReadOptions, Result};

use crate::{Folder, assert_refused, cells, read_as, strings};

const CELLS: &str = "name,cell type,cluster,CD45,HLA-DR+/x\n\
                     a,\"T, naive\",3.0,50.5,1\nb,B,5,100,-2\nc,doublet,3,0.1,3\nd,,NA,200.5,4\n";

fn wanting(conditions: &[&str]) -> ReadOptions {
    let conditions = conditions.iter().map(|text| text.parse().unwrap()).collect();
    ReadOptions { conditions, ..ReadOptions::default() }
}

#[test]
fn a_row_is_kept_if_it_meets_every_condition() {
    for (conditions, expected) in [
        (&["cluster=3"][..], "a c"),
        (&["cluster == 3, 5.0"], "a b c"),
        (&["cluster!=3"], "b d"),
        (&["cluster<5"], "a c"),
        (&["cell type != doublet"], "a b d"),
        (&["'cell type'=T, naive"], "a"),
        (&["cell type="], "d"),
        (&["cd45>100"], "d"),
        (&["CD45>=1e2"], "b d"),
        (&["CD45=0.1"], "c"),
        (&["HLA-DR+/x<=-2"], "b"),
        (&["CD45>1", "CD45<200", "cluster=3"], "a"),
    ] {
        let data = read_as("t.csv", CELLS, &wanting(conditions)).unwrap();
        assert_eq!(cells(&data, "name"), strings(expected), "{conditions:?}");
        assert_eq!((data.columns(), data.carried.len(), data.rows() + data.dropped.len()), (2, 3, 4));
        assert!(data.warnings.is_empty(), "{conditions:?}: {:?}", data.warnings);
    }
}

#[test]
fn a_condition_that_cannot_be_met_says_what_there_is() {
    let read = |conditions| read_as("t.csv", CELLS, &wanting(conditions));
    assert_refused(read(&["clustr=3"]), r#"no column "clustr" for --where; it has "cluster""#);
    assert_refused(
        read(&["cell type=doublets"]),
        r#"none of the 4 rows has cell type=doublets; "cell type" has "doublet""#,
    );
    assert_refused(read(&["CD45>500"]), r#""CD45" runs from 0.1 to 200.5"#);
    assert_refused(read(&["cluster=5", "CD45<60"]), "alone, they keep 1 for cluster=5, 2 for CD45<60");
    assert_refused(read(&["name>1"]), r#"compares numbers, but "a" is not one"#);
    assert!(read(&["cell type!=Doublet"]).unwrap().warnings[0].contains(r#"no row has the value "Doublet""#));
    for text in ["CD45", "=3", "CD45>high", "CD45>1,2", "cluster=3,", "", "<é"] {
        assert!(text.parse::<Condition>().is_err(), "{text}");
    }
}

#[test]
fn a_gene_can_be_tested_without_being_embedded_and_an_input_may_lose_all_its_rows() {
    let folder = Folder::new();
    folder.tenx("a", "A B", &[[1.0, 0.0], [0.0, 0.0]]);
    folder.tenx("b", "A B", &[[0.0, 0.0], [2.0, 1.0], [3.0, 0.0]]);
    for columns in [Columns::Only(strings("A")), Columns::Named(strings("A"))] {
        let data = folder
            .read("a b", &ReadOptions { columns, counts: Counts::Detect, ..wanting(&["id-B>0"]) })
            .unwrap();
        assert_eq!(
            (data.values(), &data.dropped[..], data.carried.len()),
            (&[2.0][..], &[0, 1, 2, 4][..], 2)
        );
    }
}

fn numbered(folder: &Folder, name: &str, rows: usize) {
    let lines = (0..rows)
        .map(|row| format!("{row},{},{}\n", row as f32 + 0.5, if row % 2 == 0 { "1.5" } else { "" }));
    folder.file(name, format!("n,x,y\n{}", String::from_iter(lines)));
}

#[test]
fn a_subsample_has_so_many_rows_of_each_input_in_their_order() {
    let folder = Folder::new();
    [("a.csv", 400), ("b.csv", 8)].into_iter().for_each(|(name, rows)| numbered(&folder, name, rows));
    let options =
        |seed| ReadOptions { subsample: Some(20), seed, missing: Missing::Drop, ..wanting(&["x<200"]) };
    let mut times_chosen = [0; 100];
    for seed in 0..200 {
        let data = folder.read("a.csv b.csv", &options(seed)).unwrap();
        // The row numbers are known as such, though those that are left have gaps.
        assert_eq!((data.rows(), data.names().unwrap()), (24, &strings("x y")[..]));
        let rows = Vec::from_iter((0..408).filter(|row| !data.dropped.contains(row)));
        assert_eq!(
            Vec::from_iter(data.values().iter().step_by(2).map(|&x| x as usize)),
            Vec::from_iter(rows.iter().map(|row| row % 400))
        );
        rows[..20].iter().for_each(|row| times_chosen[row / 2] += 1);
    }
    // Each is chosen 40 times on average, give or take 5.7.
    assert!(times_chosen.iter().all(|times| (18..=62).contains(times)), "{times_chosen:?}");
    let whole = folder.read("a.csv", &options(1)).unwrap();
    let small = ReadOptions { threads: Some(1), chunk_bytes: Some(100), ..options(1) };
    let chunks = nearfold_io::read_chunks(&folder.path("a.csv"), &[] as &[&str], &small).unwrap();
    assert_eq!(Vec::from_iter(chunks.flat_map(|chunk| chunk.unwrap().values().to_vec())), whole.values());
}

#[test]
fn rows_without_ids_get_their_numbers() {
    let data = read_as("t.csv", "type,x\nB,0.5\nT,1.5\nT,2.5\n", &wanting(&["type=T"])).unwrap();
    assert_eq!(cells(&data, "row"), strings("2 3"));
}

#[test]
fn a_column_that_must_be_carried_is_not_embedded_unless_it_is_a_gene() {
    let options = ReadOptions { carry: strings("Dose A absent"), ..ReadOptions::default() };
    let data = read_as("t.csv", "dose,x\n1.5,0.5\n2.5,1\n", &options).unwrap();
    assert_eq!((data.names().unwrap(), cells(&data, "dose")), (&strings("x")[..], &strings("1.5 2.5")[..]));
    let folder = Folder::new();
    folder.tenx("a", "A B", &[[3.0, 1.0]]);
    let data = folder.read("a", &options).unwrap();
    assert_eq!((data.columns(), data.assay, cells(&data, "A")), (2, Assay::Genes, &strings("3")[..]));
}

/// Reads a 10x folder, with `@` standing for a file that holds `list`.
fn chosen(columns: &str, exclude: &str, list: &str) -> Result<Dataset> {
    let folder = Folder::new();
    folder.tenx("a", "MT-1 mt-2 CD4 CD45 CD* 7 e1:T e2:T", &[[1.0; 8]]);
    let path = folder.file("list.txt", list);
    let values = |text: &str| {
        Vec::from_iter(
            text.split_whitespace().map(|value| value.replace('@', &format!("@{}", path.display()))),
        )
    };
    let columns = if columns.is_empty() { Columns::Numeric } else { Columns::Only(values(columns)) };
    folder.read("a", &ReadOptions { columns, exclude: values(exclude), ..ReadOptions::default() })
}

#[test]
fn patterns_ignore_case_and_an_exact_name_wins() {
    for (columns, exclude, expected) in
        [("Mt-*", "", "MT-1 mt-2"), ("CD?", "", "CD4 CD*"), ("CD*", "", "CD*"), ("", "MT-* c* e?", "7")]
    {
        assert_eq!(chosen(columns, exclude, "").unwrap().names().unwrap(), strings(expected));
    }
    assert_refused(chosen("CD4 RP*", "", ""), r#"no column matches "RP*""#);
    assert!(chosen("", "RP*", "").unwrap().warnings[0].ends_with(r#"no column matches "RP*" in --exclude"#));
    let data = chosen("", "bar*", "").unwrap();
    assert!(data.excluded.contains("barcode") && data.warnings.is_empty());
}

#[test]
fn every_way_of_saving_a_list_gives_the_same_columns() {
    for list in [
        "CD4\n7\nT",
        "\u{feff}Gene symbol\r\n\r\n\"CD4\"\r\n 'T' \r\n7\r\n\r\n",
        "\"\",\"x\"\n\"1\",\"CD4\"\n\"2\",\"7\"\n\"3\",\"T\"\n",
        "\"x\"\n\"1\" \"CD4\"\n\"2\" \"7\"\n\"3\" \"T\"\n",
        ",0\n0,CD4\n1,7\n2,T\n",
        "gene\tscore\nCD4\t0.5\nT\t2\n7\t1\n",
        "# chosen by hand\nCD4, 7, T\n",
    ] {
        let data = chosen("@", "", list).unwrap();
        assert_eq!(
            (data.names().unwrap(), &data.warnings),
            (&strings("CD4 7 T T")[..], &Vec::new()),
            "{list}"
        );
        assert_eq!(chosen("", "@", list).unwrap().names().unwrap(), strings("MT-1 mt-2 CD45 CD*"), "{list}");
    }
    assert!(
        chosen("@", "", "CD4\nCD45\n1\n").unwrap().warnings[0]
            .ends_with(r#"lacks 1 name from the list in --columns: "1""#)
    );
    assert_refused(chosen("@", "", "CD4\nP\nQ\n"), "it lacks 2 of the 3 names listed");
    assert_refused(chosen("@", "", "\n"), "the list has no names");
    assert_refused(chosen("@.gone", "", ""), "there is no file or column");
}
