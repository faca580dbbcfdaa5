//! Several inputs are pooled on their shared genes, with a column that names each row's sample.

use nearfold_io::{Columns, Counts, Dataset, ReadOptions};

use crate::samples::{npy, npz};
use crate::{Folder, assert_refused, cells, strings};

fn counts() -> ReadOptions {
    ReadOptions { counts: Counts::Always, ..ReadOptions::default() }
}

fn of_model(genes: &str) -> ReadOptions {
    ReadOptions { columns: Columns::Named(strings(genes)), ..counts() }
}

#[track_caller]
fn assert_matrix(data: &Dataset, names: &str, values: &[f32]) {
    assert_eq!((data.names().unwrap(), data.values()), (&strings(names)[..], values));
}

#[test]
fn inputs_are_joined_on_their_shared_genes_and_cells_are_judged_empty_afterwards() {
    let folder = Folder::new();
    folder.tenx("a", "A B C D", &[[1.0, 2.0, 3.0, 4.0], [0.0, 9.0, 0.0, 0.0]]);
    folder.tenx("b", "E D C A", &[[5.0, 6.0, 7.0, 8.0]]);
    folder.file("c.csv", "cell,C,A,F\nx,0,0,1\ny,1,2,3\n");
    let data = folder.read("a b c.csv", &counts()).unwrap();
    assert_matrix(&data, "A C", &[1.0, 3.0, 8.0, 7.0, 2.0, 1.0]);
    assert_eq!((&data.dropped[..], cells(&data, "sample")), (&[1, 3][..], &strings("a b c")[..]));
    assert_eq!(
        data.changes,
        ["kept the 2 genes that all inputs have, of 3 to 4 in each", "dropped 2 cells without counts"]
    );
    folder.tenx("mouse", "a b", &[[1.0, 2.0]]);
    assert_refused(folder.read("a mouse", &counts()), r#"names such as "a", "b", against "A", "B", "C""#);
}

#[test]
fn ids_decide_before_symbols_and_a_repeated_symbol_keeps_its_order() {
    let folder = Folder::new();
    folder.tenx("old", "ENSG1.4:SEPT1 ENSG2:T ENSG3:T ENSG4:U ENSG5:U", &[[1.0, 2.0, 3.0, 4.0, 5.0]]);
    folder.tenx("new", "ENSG3:T ENSG2:T ENSG1.5:SEPTIN1 ENSG5:U", &[[30.0, 20.0, 10.0, 50.0]]);
    let data = folder.read("old new", &counts()).unwrap();
    assert_matrix(&data, "SEPT1 T T U", &[1.0, 2.0, 3.0, 5.0, 10.0, 20.0, 30.0, 50.0]);
    folder.file("unique.csv", "T-1,T,ENSG4\n30,20,40\n");
    assert_matrix(
        &folder.read("old unique.csv", &counts()).unwrap(),
        "T T U",
        &[2.0, 3.0, 4.0, 20.0, 30.0, 40.0],
    );
}

#[test]
fn a_model_s_genes_that_an_input_lacks_are_zeros_and_extra_ones_are_left_out() {
    let folder = Folder::new();
    folder.tenx("a", "X C A", &[[1.0, 2.0, 3.0], [4.0, 0.0, 0.0]]);
    let table = folder.file("b.csv", "cell,B,A,score\nx,5,6,0.5\n");
    let data = folder.read("a b.csv", &of_model("A B C")).unwrap();
    assert_matrix(&data, "A B C", &[3.0, 0.0, 2.0, 6.0, 5.0, 0.0]);
    assert_eq!((&data.absent[..], &data.dropped[..]), (&[1, 2][..], &[1][..]));
    assert_eq!(
        Vec::from_iter(data.carried.iter().map(|column| &column.name[..])),
        ["barcode", "sample", "cell"]
    );
    let chunks = nearfold_io::read_chunks(&folder.path("a"), &[table], &of_model("A B C")).unwrap();
    assert_eq!(Vec::from_iter(chunks.flat_map(|chunk| chunk.unwrap().values().to_vec())), data.values());
    assert_refused(folder.read("a", &of_model("P Q")), "none of the model's genes");
}

#[test]
fn a_sample_is_named_by_the_telling_part_of_its_path() {
    let folder = Folder::new();
    for (path, count) in [
        ("runs/p10/outs/filtered_feature_bc_matrix", 3.0),
        ("runs/p10/outs/raw_feature_bc_matrix", 9.0),
        ("runs/p2/filtered_feature_bc_matrix", 2.0),
        ("runs/p1/outs/filtered_gene_bc_matrices/hg19", 1.0),
        ("GSM7_filtered_feature_bc_matrix", 4.0),
    ] {
        folder.tenx(path, "A", &[[count]]);
    }
    for inputs in ["runs", "runs/p1 runs/p2/filtered_feature_bc_matrix runs/p10/outs"] {
        let data = folder.read(&format!("{inputs} GSM7_filtered_feature_bc_matrix"), &counts()).unwrap();
        assert_eq!(
            (data.values(), cells(&data, "sample")),
            (&[1.0, 2.0, 3.0, 4.0][..], &strings("p1 p2 p10 GSM7")[..])
        );
    }
    for name in ["runs/p1/t.csv", "runs/p2/t.csv", "runs/p2/u.csv"] {
        folder.file(name, "x\n1\n");
    }
    let samples = |inputs| cells(&folder.read(inputs, &ReadOptions::default()).unwrap(), "sample").join(" ");
    assert_eq!(samples("runs/p1/t.csv runs/p2/t.csv"), "p1 p2");
    assert_eq!(samples("runs/p1/t.csv runs/p2/t.csv runs/p2/u.csv"), "p1/t p2/t p2/u");
    folder.file("runs/mapped.h5ad", "");
    assert_refused(folder.read("runs", &counts()), "the folder has both .h5ad and 10x files");
}

#[test]
fn a_file_s_own_samples_are_kept_and_file_tells_the_inputs_apart_if_they_do_not() {
    let folder = Folder::new();
    for (name, sample) in [("a.csv", "s1"), ("b.csv", "s2"), ("c.csv", "s1")] {
        folder.file(name, format!("sample,x\n{sample},1\n"));
    }
    let data = folder.read("a.csv b.csv", &ReadOptions::default()).unwrap();
    assert_eq!((data.carried.len(), cells(&data, "sample"), data.added.len()), (1, &strings("s1 s2")[..], 0));
    let data = folder.read("a.csv b.csv c.csv", &ReadOptions::default()).unwrap();
    assert_eq!(
        (cells(&data, "sample"), cells(&data, "file")),
        (&strings("s1 s2 s1")[..], &strings("a b c")[..])
    );
    let data = folder
        .read("a.csv b.csv", &ReadOptions { carry: strings("file"), ..ReadOptions::default() })
        .unwrap();
    assert_eq!(cells(&data, "file"), strings("a b"));
}

#[test]
fn the_sample_can_be_the_labels_and_is_in_every_chunk() {
    let folder = Folder::new();
    let (first, more) = (folder.file("a.csv", "x\n1\n2\n"), [folder.file("b.csv", "x\n3\n")]);
    let options = ReadOptions { labels: Some("sample".into()), ..ReadOptions::default() };
    let data = nearfold_io::read(&first, &more, &options).unwrap();
    assert!(data.added.contains("sample") && data.carried.is_empty());
    let chunks = nearfold_io::read_chunks(&first, &more, &options).unwrap();
    assert_eq!(
        Vec::from_iter(chunks.flat_map(|chunk| chunk.unwrap().labels.unwrap().cells)),
        strings("a a b")
    );
    assert_eq!(data.labels.unwrap().cells, strings("a a b"));
}

#[test]
fn a_run_without_a_filtered_matrix_gives_its_raw_one_and_other_folders_are_named() {
    let folder = Folder::new();
    folder.tenx("runs/a/outs/filtered_feature_bc_matrix", "A", &[[1.0]]);
    folder.tenx("runs/a/outs/raw_feature_bc_matrix", "A", &[[2.0]]);
    folder.tenx("runs/b/outs/raw_feature_bc_matrix", "A", &[[3.0]]);
    std::fs::create_dir(folder.path("runs/failed")).unwrap();
    let data = folder.read("runs", &counts()).unwrap();
    assert_eq!((data.values(), cells(&data, "sample")), (&[1.0, 3.0][..], &strings("a b")[..]));
    assert!(matches!(&data.warnings[..], [only] if only.ends_with("failed")), "{:?}", data.warnings);
}

#[test]
fn a_file_s_own_columns_neither_hide_the_added_ones_nor_are_hidden() {
    let folder = Folder::new();
    folder.file("a.csv", "Sample,row,x\nu,A,0.5\nu,A,0.1\nu,A,0.2\n");
    folder.file("b.csv", "Sample,row,x\nv,A,0.7\nv,A,0.8\nv,A,0.3\n");
    let conditions = vec!["x>0.25".parse().unwrap()];
    let options = ReadOptions { labels: Some("sample".into()), conditions, ..ReadOptions::default() };
    let data = folder.read("a.csv b.csv", &options).unwrap();
    assert_eq!(data.labels.as_ref().unwrap().cells, strings("u v v v"));
    assert_eq!(cells(&data, "row_id"), strings("1 4 5 6"));
}

#[test]
fn a_repeated_symbol_is_numbered_past_a_name_that_is_there() {
    let folder = Folder::new();
    folder.tenx("a", "e1:A e2:A e3:A-1", &[[1.0, 2.0, 3.0]]);
    assert_matrix(&folder.read("a", &of_model("A A-2 A-1")).unwrap(), "A A-2 A-1", &[1.0, 2.0, 3.0]);
}

#[test]
fn advice_on_counts_names_only_flags_that_can_help() {
    let folder = Folder::new();
    folder.tenx("a", "A", &[[1.5]]);
    assert_refused(folder.read("a", &of_model("A")), "the model takes raw counts");
    let matrix = npy("<f4", "False", "(1, 1)", &1.5_f32.to_le_bytes());
    folder.file("a.npz", npz(&[("raw/X", &matrix)], false));
    let error = folder.read("a.npz", &ReadOptions { key: Some("raw/X".into()), ..counts() }).err().unwrap();
    assert!(error.help().unwrap().ends_with("with --layer counts"), "{error:?}");
    for (value, flags) in [("3", "--transpose --counts to"), ("0.5", "--transpose to")] {
        folder.file("t.csv", format!("gene,AAACCTGAGAAACCAT,AAACCTGAGAAACCGC\nA,1,{value}\nB,7,2\nC,0,4\n"));
        assert_refused(folder.read("t.csv", &ReadOptions::default()), flags);
    }
}
