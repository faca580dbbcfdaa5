//! `inspect`, the flags of the input, and placing rows chunk by chunk. The Python suite in `interop` has the
//! formats of other libraries.

use std::io::Write;
use std::process::Stdio;

use crate::Folder;

const TABLE: &str = "name;x;y\na;1,5;10\nb;NA;20\nc;3;-30\n";

#[test]
fn inspect_says_how_standard_input_was_read_and_writes_the_matrix() {
    let folder = Folder::new();
    let mut command = folder.command("inspect - --missing drop --arcsinh y=5 -o m.csv");
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.as_ref().unwrap().write_all(TABLE.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    for fact in ["separated by ';'", "rows from line 2, decimal commas", "2 x 2", "carried   \"name\""] {
        assert!(printed.contains(fact), "{printed:?} lacks {fact:?}");
    }
    assert_eq!(output.stderr, b"warning: dropped 1 of 3 rows for missing values\n");
    assert_eq!(folder.text("m.csv"), "name,x,y\na,1.5,1.4436355\nc,3.0,-2.4917798\n");
}

#[test]
fn flags_and_outputs_that_do_not_fit_the_input_are_refused() {
    let folder = Folder::new();
    folder.write("t.csv", TABLE);
    folder.refuses("inspect t.csv -o m.npy", 1, "t.csv, line 3, column \"x\": \"NA\" is not a number");
    folder.refuses("inspect few.csv -o m.npz", 2, "not sparse");
    folder.refuses("inspect few.csv --layer counts", 2, "no key, sheet or layer");
    folder.refuses("inspect few.csv --arcsinh CD4=5", 2, "no column \"CD4\"");
    folder.refuses("inspect few.csv --arcsinh -5", 2, "from 0 up");
    folder.refuses("umap few.csv -o map.fcs", 2, "must be FCS files");
    folder.refuses("umap - -o map.fcs", 2, "must be FCS files");
}

#[test]
fn transform_finds_the_model_s_columns_and_repeats_its_arcsinh_in_every_chunk() {
    let folder = Folder::new();
    let (x, y) = (|row: usize| row * row % 101, |row: usize| row * 7);
    folder.write(
        "fit.csv",
        (0..50).fold("x,y\n".to_owned(), |text, row| text + &format!("{},{}\n", x(row), y(row))),
    );
    folder.run("umap fit.csv --arcsinh 5 --epochs 10 --save-model m.nf -o map.npy");

    // Long notes make three chunks of few rows.
    let (rows, note) = (2000, "n".repeat(10_000));
    let line = |row| format!("{},{note}{row},0.5,{}\n", y(row % 50), x(row % 50));
    let text = format!("y,note,extra,x\n{}", (0..rows).map(line).collect::<String>());
    folder.write("new.csv", &text);
    assert!(folder.run("transform m.nf new.csv --arcsinh 5 -o placed.csv").contains("rows placed: 2000"));
    let placed = folder.matrix("placed.csv", Some("extra"));
    assert_eq!(placed.values(), folder.matrix("map.npy", None).values().repeat(rows / 50));
    assert!(placed.carried[0].cells.iter().enumerate().all(|(row, cell)| *cell == format!("{note}{row}")));

    folder.refuses("transform m.nf new.csv --arcsinh 150 -o again.csv", 2, "differs from the model's");
    folder.write("late.csv", text + "1,n,0.5,oops\n");
    folder.refuses("transform m.nf late.csv -o again.csv", 1, "line 2002, column \"x\"");
}
