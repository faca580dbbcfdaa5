//! `--where`, `--subsample`, `--metadata` and lists of columns, with the commands that use what they leave.

use crate::Folder;

/// `a.csv` and `b.csv`, of 60 rows each and without ids, and a sheet of the two samples.
fn samples() -> Folder {
    let folder = Folder::empty();
    for (name, shift) in [("a.csv", 0.5), ("b.csv", 0.25)] {
        let line = |row: usize| {
            let [x, y, z] = [7, 11, 13].map(|step| (row * row * step % 61) as f32 + shift);
            format!("{},{x},{y},{z}\n", ["B", "T", "NK"][row % 3])
        };
        folder.write(name, format!("type,x,y,z\n{}", String::from_iter((0..60).map(line))));
    }
    folder.write("sheet.csv", "file,donor\nb.csv,=Eva\na.csv,Ann\n");
    folder
}

#[test]
fn chosen_rows_keep_their_numbers_labels_and_metadata() {
    let folder = samples();
    folder.write("labels.txt", String::from_iter((1..=120).map(|row| format!("r{row}\n"))));
    let flags = "--metadata sheet.csv --where type=T,NK --subsample 15 --labels labels.txt";
    let messages = folder.run(&format!("pca a.csv b.csv {flags} -o out.csv"));
    for line in ["joined \"file\", \"donor\"", "kept 80 of 120 rows, where type=T,NK", "kept 30 of 80 rows"] {
        assert!(messages.contains(line), "{messages}");
    }
    let text = folder.text("out.csv");
    assert!(text.starts_with("type,sample,file,donor,row,label,pc1") && text.lines().count() == 31, "{text}");
    for fields in text.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
        let row: usize = fields[4].parse().unwrap();
        let sample = if row <= 60 { ["a", "a.csv", "Ann"] } else { ["b", "b.csv", "'=Eva"] };
        assert_eq!((fields[0], &fields[1..4]), (["B", "T", "NK"][(row - 1) % 3], &sample[..]));
        assert_eq!(fields[5], format!("r{row}"));
    }
}

#[test]
fn a_subsample_is_evaluated_only_against_the_layout_of_the_same_seed() {
    let folder = samples();
    folder.run("pca a.csv b.csv --subsample 40 --seed 3 -o out.csv");
    let evaluate = |seed| format!("evaluate a.csv b.csv out.csv --subsample 40 --seed {seed}");
    assert!(folder.command(&evaluate(3)).output().unwrap().status.success());
    folder.refuses(&evaluate(4), 1, "no row has the \"row\"");
}

#[test]
fn transform_places_the_chosen_rows_where_it_places_them_among_all() {
    let folder = samples();
    folder.run("umap a.csv --epochs 5 -o fit.csv --save-model a.model");
    folder.run("transform a.model b.csv -o all.csv");
    folder.run("transform a.model b.csv --metadata sheet.csv --where donor!=Ann --where type=T -o some.csv");
    let (all, some) = (folder.matrix("all.csv", None), folder.matrix("some.csv", None));
    assert_eq!(some.values(), Vec::from_iter(all.values().chunks(2).skip(1).step_by(3)).concat());
}

#[test]
fn metadata_and_lists_are_inputs_that_no_output_replaces() {
    let folder = samples();
    folder.write("list.csv", "x\ny\n");
    for flags in ["--metadata sheet.csv -o sheet.csv", "--columns @list.csv -o list.csv"] {
        folder.refuses(&format!("pca a.csv {flags}"), 2, "this output would replace an input");
    }
}

#[test]
fn a_bad_choice_of_rows_is_refused() {
    let folder = samples();
    folder.refuses("pca a.csv --where x -o out.csv", 2, "put quotes around");
    folder.refuses("pca a.csv --subsample 0 -o out.csv", 2, "--subsample");
    folder.refuses("pca a.csv b.csv --where type=nk -o out.csv", 1, "\"type\" has \"NK\"");
}

#[test]
fn a_map_of_a_subsample_gives_its_clusters_to_summarize() {
    let folder = samples();
    folder.run("umap a.csv b.csv --subsample 40 --epochs 5 --cluster -o map.csv");
    let messages = folder.run("summarize a.csv b.csv --metadata map.csv --by cluster -o markers.csv");
    for line in ["by the row numbers in \"row\"", "no entry for 40 of the 120 rows"] {
        assert!(messages.contains(line), "{messages}");
    }
}
