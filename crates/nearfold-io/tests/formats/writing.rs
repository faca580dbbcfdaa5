//! What is written, and that it is written whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use nearfold_io::{LayoutFile, MatrixFormat, NamedMatrix, Outputs, ReadOptions, TextColumn};

use crate::{Folder, assert_refused, random_bits, read_as};

fn written(matrix: &NamedMatrix<'_>, format: MatrixFormat) -> Vec<u8> {
    let mut file = io::Cursor::new(Vec::new());
    matrix.write(format, &mut file).unwrap();
    file.into_inner()
}

#[test]
fn floats_read_back_to_the_same_bits_in_every_format() {
    let finite = std::iter::repeat_with(random_bits()).map(f32::from_bits).filter(|value| value.is_finite());
    let values: Vec<_> = [-0.0, f32::MAX, 1e-45].into_iter().chain(finite).take(30_000).collect();
    let matrix = NamedMatrix { values: &values, names: vec!["x".into(), "y".into()], text: Vec::new() };
    for name in ["m.csv", "m.TSV", "m.npy", "m.parquet"] {
        let file = written(&matrix, MatrixFormat::of(name.as_ref()).unwrap());
        let data = read_as(name, file, &ReadOptions::default()).unwrap();
        assert!(
            data.values().iter().map(|value| value.to_bits()).eq(values.iter().map(|value| value.to_bits()))
        );
    }
    assert_refused(MatrixFormat::of("m.xlsx".as_ref()), ".csv or .tsv or .npy");
}

#[test]
fn text_never_becomes_a_formula_and_names_stay_distinct() {
    let cells = ["=1+1", "@a", "+a,b", "-2+3", "-1", "plain"].map(String::from).into();
    let (first, second) = (
        TextColumn { name: "=h".into(), cells },
        TextColumn { name: "x".into(), cells: vec![String::new(); 6] },
    );
    let matrix = NamedMatrix { values: &[0.5; 6], names: vec!["x".into()], text: vec![&first, &second] };
    assert_eq!(
        String::from_utf8(written(&matrix, MatrixFormat::Csv)).unwrap(),
        "'=h,x_input,x\n'=1+1,,0.5\n'@a,,0.5\n\"'+a,b\",,0.5\n'-2+3,,0.5\n-1,,0.5\nplain,,0.5\n"
    );
}

#[test]
fn classes_are_written_by_name_beside_a_carried_column_of_their_name() {
    let folder = Folder::new();
    let (inputs, options) =
        ([folder.file("in.csv", "x,type\n1.5,a\n2.5,a\n0.5,b\n")], ReadOptions::default());
    let data = nearfold_io::read(&inputs[0], &inputs[1..], &options).unwrap();
    for (name, first) in [("out.csv", "'=B"), ("out.parquet", "=B"), ("out.h5ad", "=B")] {
        let (path, outputs) = (folder.path(name), Outputs::default());
        let mut file = LayoutFile::new(&path, &inputs, &options).unwrap();
        file.name_classes("type", &["T".into(), "=B".into()]);
        let values = [0.5, 1.0, 0.25, f32::NAN, 1.5, 0.0];
        file.write(&outputs, &data, &values, &["umap1".into(), "type".into()]).unwrap();
        file.finish(&outputs).unwrap();
        outputs.commit().unwrap();
        let written = nearfold_io::read(&path, &[] as &[PathBuf], &options).unwrap();
        let cells = |name: &str| &written.carried.iter().find(|column| column.name == name).unwrap().cells;
        assert_eq!(*cells("type"), [first, "", "T"], "{name}");
        assert_eq!(*cells("type_input"), ["a", "a", "b"], "{name}");
    }
}

#[test]
fn a_failed_or_abandoned_run_leaves_the_folder_as_it_was() {
    let folder = Folder::new();
    let old = folder.file("old.csv", "old");
    let files = || fs::read_dir(folder.path("")).unwrap().count();
    let outputs = Outputs::default();
    outputs.stage(&old, |file| file.write_all(b"new")).unwrap();
    assert_refused(
        outputs.stage(&folder.path("b.png"), |_| Err(io::ErrorKind::StorageFull.into())),
        "b.png: cannot be",
    );
    drop(outputs);
    assert_eq!(files(), 1);

    let outputs = Outputs::default();
    outputs.stage(&old, |file| file.write_all(b"new")).unwrap();
    outputs.clone().abandon(|| assert_eq!(files(), 1));
    assert_eq!(fs::read(old).unwrap(), b"old");
}

#[test]
fn outputs_that_cannot_work_are_refused_beforehand() {
    let folder = Folder::new();
    let (input, output) = (folder.file("in.csv", "1"), folder.path("out.csv"));
    fs::create_dir(folder.path("sub")).unwrap();
    let outputs = Outputs::of_inputs(&[&input]);
    outputs.check(&[&output]).unwrap();
    assert_refused(outputs.check(&[&folder.path("sub/../in.csv")]), "would replace an input");
    assert_refused(outputs.check(&[&output, &folder.path("sub/../out.csv")]), "two outputs");
    assert_refused(outputs.check(&[&folder.path("none/out.csv")]), "there is no folder");
    assert_refused(outputs.check(&[&folder.path("sub")]), "not an ordinary file");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn a_new_file_has_ordinary_permissions_and_a_replaced_one_keeps_its_own() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    folder.file("ordinary", "");
    fs::set_permissions(folder.file("private", ""), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("private", folder.path("link")).unwrap();
    let outputs = Outputs::default();
    for name in ["new", "link"] {
        outputs.stage(&folder.path(name), |file| file.write_all(b"new")).unwrap();
    }
    outputs.commit().unwrap();
    assert_eq!((mode("new"), mode("private")), (mode("ordinary"), 0o640));
    assert_eq!(fs::read(folder.path("private")).unwrap(), b"new");
}
