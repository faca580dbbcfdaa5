//! One small matrix in each kind of file. It is square and symmetric, so it also serves as distances or a graph.

use hdf5_pure::{AttrValue, FileBuilder};

use crate::Folder;

pub const ROWS: usize = 18;

pub const TABLE: &str = "in.csv";
pub const COUNTS: &str = "counts.csv";
pub const ANNDATA: &str = "in.h5ad";
pub const FCS: &str = "in.fcs";
/// Only `plot` takes it.
pub const SUMMARY: &str = "summary.csv";

pub fn write_all(folder: &Folder) {
    folder
        .write(SUMMARY, "group,feature,mean,share,auc\na,CD1,2,0.9,0.8\na,CD2,0.5,0.2,0.3\nb,CD2,3,1,0.7\n");
    let place = |row: usize| (row % 3 * 50 + row * row % 19) as f32 + row as f32 / 8.0;
    let values: Vec<_> = (0..ROWS * ROWS).map(|at| (place(at / ROWS) - place(at % ROWS)).abs()).collect();
    let names: Vec<_> = (1..=ROWS).map(|column| format!("CD{column}")).collect();
    let line = |(row, name): (&[f32], &String)| {
        format!("{},{name}\n", Vec::from_iter(row.iter().map(f32::to_string)).join(","))
    };
    for (name, values) in [(TABLE, &values), (COUNTS, &values.iter().map(|value| value.ceil()).collect())] {
        let lines: String = values.chunks(ROWS).zip(&names).map(line).collect();
        folder.write(name, format!("{},id\n{lines}", names.join(",")));
    }
    let notes = ["a red apple fell", "the green pear hung", "one blue plum lay"];
    let entry = |(row, name): (usize, &String)| {
        format!("{name},p{},g{},{} on day {row}\n", row % 2, row % 3, notes[row % 3])
    };
    let entries: String = names.iter().enumerate().map(entry).collect();
    folder.write("metadata.csv", format!("id,plate,group,note\n{entries}"));
    folder.write(ANNDATA, anndata(&values, &names));
    folder.write(FCS, fcs(&values, &names));
    folder.write("labels.txt", "0\n1\n2\n".repeat(ROWS / 3));
    folder.run(&format!("knn {TABLE} -k 12 -o lists.npz"));
    folder.run(&format!("pca {TABLE} -o layout.npy"));
    let scores = folder.command(&format!("evaluate {TABLE} layout.npy --per-row scores.csv")).output();
    assert!(scores.unwrap().status.success());
}

/// `X` is sparse, and the others are dense.
fn anndata(values: &[f32], names: &[String]) -> Vec<u8> {
    let (mut file, shape) = (FileBuilder::new(), [ROWS as u64; 2]);
    for frame in ["obs", "var"] {
        let mut group = file.create_group(frame);
        group.set_attr("_index", AttrValue::VarLenString("_index".into()));
        group.create_dataset("_index").with_vlen_strings(&Vec::from_iter(names.iter().map(String::as_str)));
        file.add_group(group.finish());
    }
    for (parent, name) in [("layers", "counts"), ("obsm", "X_pca")] {
        let mut group = file.create_group(parent);
        group.create_dataset(name).with_f32_data(values).with_shape(&shape);
        file.add_group(group.finish());
    }
    let (mut sparse, rows) = (file.create_group("X"), ROWS as i32);
    sparse.set_attr("encoding-type", AttrValue::VarLenString("csr_matrix".into()));
    sparse.set_attr("shape", AttrValue::I64Array(vec![ROWS as i64; 2]));
    sparse.create_dataset("data").with_f32_data(values);
    sparse.create_dataset("indices").with_i32_data(&Vec::from_iter((0..rows * rows).map(|at| at % rows)));
    sparse.create_dataset("indptr").with_i32_data(&Vec::from_iter((0..=rows).map(|row| row * rows)));
    file.add_group(sparse.finish());
    file.finish().unwrap()
}

fn fcs(values: &[f32], names: &[String]) -> Vec<u8> {
    let channel =
        |(name, at): (&String, usize)| format!("$P{at}N/{name}/$P{at}B/32/$P{at}E/0,0/$P{at}R/1024/");
    let text = format!(
        "/$BYTEORD/1,2,3,4/$DATATYPE/F/$MODE/L/$PAR/{ROWS}/$TOT/{ROWS}/$SPILLOVER/2,CD1,CD2,1,0,0,1/{}",
        names.iter().zip(1..).map(channel).collect::<String>()
    );
    let (first, last) = (58 + text.len(), 57 + text.len() + size_of_val(values));
    let start = format!("FCS3.1    {:8}{:8}{first:8}{last:8}{:8}{:8}{text}", 58, first - 1, 0, 0);
    start.bytes().chain(values.iter().flat_map(|value| value.to_le_bytes())).collect()
}
