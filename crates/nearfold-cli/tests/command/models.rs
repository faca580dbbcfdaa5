//! Saved models, landmarks, snapshots and the other inputs of a map.

use super::*;

/// Two clusters, with a name and a class for each row.
fn table(header: &str, rows: std::ops::Range<usize>) -> String {
    let line = |row: usize| {
        let along = |axis: usize| (10 * (row % 2)) as f32 + ((row * (axis + 2)) as f32).sin();
        format!("r{row},{},{},{},{}\n", along(0), along(1), along(2), ["a", "b", "NA", "b"][row % 4])
    };
    format!("id,{header},class\n{}", rows.map(line).collect::<String>())
}

#[test]
fn a_saved_model_places_rows_and_refuses_other_columns() {
    let folder = Folder::new();
    folder.write("fit.csv", table("x,y,z", 0..100));
    folder.write("new.csv", table("x,y,z", 99..110));
    folder.write("other.csv", table("x,y,w", 99..110));
    folder.run("tsne fit.csv -o map.csv --dims 3 --theta 0.4 --perplexity 5,20 --save-model map.model");
    folder.run("transform map.model new.csv -o placed.csv --novelty");
    let (map, placed) = (folder.matrix("map.csv", None), folder.matrix("placed.csv", None));
    assert_eq!(placed.names().unwrap(), ["tsne1", "tsne2", "tsne3"]);
    assert_eq!(placed.carried.last().unwrap().name, "novelty");
    assert_eq!((placed.rows(), &placed.values()[..3]), (11, &map.values()[297..]));

    folder.refuses("transform map.model other.csv -o none.csv", 1, "\"z\"");
    folder.refuses("transform map.model new.csv -o none.csv --memory-limit 1K", 1, "but the limit is");
    folder.refuses("landmarks fit.csv -n 50 -o none.csv --memory-limit 1K", 1, "but the limit is");
    folder.refuses("transform map.model new.csv -o none.csv --shard-rows 500", 2, "does not apply");
    folder.run("transform map.model new.csv -o placed.csv --memory-limit 1G");
    folder.write("cut.model", &folder.bytes("map.model")[..2000]);
    folder.refuses("transform cut.model new.csv -o none.csv", 1, "cut short");
}

#[test]
fn landmarks_snapshots_and_supervision_reach_the_engine() {
    let folder = Folder::new();
    folder.write("fit.csv", table("x,y,z", 0..200));
    folder.run("umap fit.csv -o map.csv --labels class --supervise --landmarks 25% --epochs 20 --snapshots 10 --report run.json");
    let report = folder.json("run.json");
    assert_eq!(
        (&report["landmarks"]["count"], &report["options"]["label_weight"]),
        (&50.into(), &0.5.into())
    );
    assert_eq!(
        [folder.matrix("map-0010.csv", None).rows(), folder.matrix("map.csv", None).rows()],
        [50, 200]
    );
    folder.run("landmarks fit.csv -n 50 -o chosen.npy");
    assert_eq!(folder.matrix("chosen.npy", None).values().iter().sum::<f32>(), 50.0);
    folder.run("landmarks fit.csv -n 50 -o chosen.csv");
    assert_eq!(folder.text("chosen.csv").matches(",1\n").count(), 50);
}

#[test]
fn a_square_matrix_is_read_as_distances_or_as_a_graph() {
    let folder = Folder::new();
    let line = |row: usize| {
        (0..30).map(|column| format!("{}.5", row.abs_diff(column))).collect::<Vec<_>>().join(",")
    };
    folder.write("square.csv", (0..30).map(line).collect::<Vec<_>>().join("\n"));
    for flag in ["--distances", "--from-graph"] {
        folder.run(&format!("umap square.csv {flag} --header no -o map.npy --report run.json"));
        assert!(folder.json("run.json")["columns"].is_null() && folder.matrix("map.npy", None).rows() == 30);
    }
}

#[test]
fn a_blank_triangle_of_distances_gives_the_result_of_the_whole_matrix() {
    const ROWS: usize = 40;
    let (folder, names) = (Folder::new(), Vec::from_iter((0..ROWS).map(|row| format!("s{row}"))));
    let data = folder.matrix("few.csv", Some("digit"));
    let rows: Vec<_> = data.values().chunks(data.columns()).collect();
    let write = |is_filled: fn(&usize, &usize) -> bool, blank: &str, is_named: bool, end: &str| {
        let line = |row: usize| {
            let cell = |column| match is_filled(&row, &column) {
                true => format!("{:.3}", distance(rows[row], rows[column])),
                false => blank.into(),
            };
            let cells = is_named.then(|| names[row].clone()).into_iter().chain((0..ROWS).map(cell));
            format!("{}{end}\n", Vec::from_iter(cells).join(","))
        };
        let header = is_named.then(|| format!(",{}\n", names.join(",")));
        folder.write("square.csv", header.into_iter().chain((0..ROWS).map(line)).collect::<String>());
    };
    let results = || {
        ["umap --epochs 5", "cluster"].map(|command| {
            let messages = folder.run(&format!("{command} square.csv --distances -o out.npy"));
            assert!(!messages.contains("not embedded,"), "{messages}");
            folder.bytes("out.npy")
        })
    };
    write(|_, _| true, "", false, "");
    let whole = results();
    for triangle in [usize::ge, usize::gt, usize::le, usize::lt] {
        for form in [
            ("", true, ""),
            ("NA", true, ""),
            ("nan", false, ""),
            ("NA", false, ""),
            ("", false, ""),
            ("", false, ","),
        ] {
            write(triangle, form.0, form.1, form.2);
            assert!(results() == whole, "{form:?}");
        }
    }
    write(|row, column| (*row, *column) != (3, 5), "", true, "");
    for flag in ["--distances", "--from-graph"] {
        folder.refuses(&format!("umap square.csv {flag} -o none.csv"), 1, "not finite, at row 3, column 5");
        for (command, how) in [("umap", "mean"), ("cluster", "drop")] {
            let line = format!("{command} square.csv {flag} --missing {how} -o none.csv");
            folder.refuses(&line, 2, &format!("--missing does not go with {flag}"));
        }
    }
}

#[test]
fn a_model_of_a_table_without_a_header_places_any_number_of_rows() {
    let folder = Folder::new();
    let numbered = |(row, line)| format!("{line},{}\n", row * 31 % FEW);
    let lines: Vec<_> = folder.text("few.csv").lines().skip(1).enumerate().map(numbered).collect();
    folder.write("fit.csv", lines.concat());
    for flags in ["", "--exclude 3 --labels 65"] {
        folder.run(&format!("umap fit.csv {flags} --epochs 5 -o map.npy --save-model map.model"));
        for count in [1, 5, 30] {
            folder.write("new.csv", lines[..count].concat());
            folder.run("transform map.model new.csv -o placed.npy");
            let (map, placed) = (folder.matrix("map.npy", None), folder.matrix("placed.npy", None));
            assert_eq!(placed.values(), &map.values()[..2 * count], "{flags}");
        }
    }
}

#[test]
fn a_saved_map_grows_with_its_pins_and_labels() {
    let folder = Folder::empty();
    folder.write("fit.csv", table("x,y,z", 0..100));
    folder.write("new.csv", table("x,y,z", 100..120).replace(",a\n", ",c\n"));
    folder.run("umap fit.csv -o map.csv --labels class --epochs 50 --save-model old.model");
    let said = folder.run("update old.model new.csv -o all.csv --new-output new.npy --old-map map.csv --pin class=a --pin 2 --save-model grown.model --plot all.html");
    assert!(said.contains("added 20 rows to 100"), "{said}");
    let [map, all, new] = ["map.csv", "all.csv", "new.npy"].map(|name| folder.matrix(name, None));
    let still = (0..100).filter(|row| map.values()[2 * row..][..2] == all.values()[2 * row..][..2]);
    assert!(still.eq((0..100).filter(|&row| row % 4 == 0 || row == 1)));
    assert_eq!(new.values(), &all.values()[200..]);
    let lines = Vec::from_iter(folder.text("all.csv").lines().map(str::to_owned));
    for (line, start) in [(0, "id,class,update_status,umap1"), (1, "r0,a,old,"), (101, "r100,c,new,")] {
        assert!(lines[line].starts_with(start), "{}", lines[line]);
    }
    folder.run("transform grown.model new.csv -o again.npy");
    assert_eq!(folder.bytes("again.npy"), folder.bytes("new.npy"));

    folder.refuses("update old.model new.csv -o none.csv --pin 101", 2, "no row 101");
    folder.refuses("update old.model new.csv -o none.csv --pin class=a,z", 2, "no row of the map has \"z\"");
    folder.refuses("update grown.model new.csv -o none.csv --old-map map.csv", 1, "not the model's");
    assert!(folder.run("update grown.model new.csv -o twice.csv").contains("had 20 of the new rows already"));
    folder.refuses("update old.model new.csv --save-model old.model", 2, "old.model");
    folder.run("umap fit.csv -o map.csv --epochs 1 --landmarks 50 --save-model few.model");
    folder.refuses("update few.model missing.csv -o none.csv", 1, "landmarks");
}

#[test]
fn saved_maps_give_rows_edges_and_a_combined_graph() {
    let folder = Folder::empty();
    folder.write("fit.csv", table("x,y,z", 0..100));
    folder.run("umap fit.csv -o map.csv --standardize --epochs 20 --save-model all.model");
    folder.run("inverse all.model map.csv -o rows.csv");
    let (rows, fitted) = (folder.matrix("rows.csv", None), folder.matrix("fit.csv", None));
    assert!(distance(rows.values(), fitted.values()) < 1e-3 && rows.names() == fitted.names());

    folder.run("transform all.model fit.csv -o placed.csv --graph edges.npz");
    folder.run("umap fit.csv -o map.csv --columns x,y --epochs 1 --save-model some.model");
    folder.run("combine all.model some.model --operation union -o both.npz");
    for name in ["edges.npz", "both.npz"] {
        let graph = folder.matrix(name, None);
        let across = |(at, &weight): (usize, &f32)| weight > 0.0 && (at / 100 + at % 100) % 2 == 1;
        assert!(graph.values().len() == 10_000 && graph.values().iter().sum::<f32>() > 100.0);
        assert!(!graph.values().iter().enumerate().any(across), "{name}");
    }
    folder.run("umap both.npz --from-graph -o both.csv --epochs 5");
    folder.refuses("inverse all.model fit.csv -o none.csv", 1, "the map has 2");
}

#[test]
fn numeric_labels_supervise() {
    let folder = Folder::empty();
    folder.write("fit.csv", table("x,y,z", 0..100));
    let flags = "-o map.csv --supervise --target-metric euclidean --epochs 5";
    folder.refuses(&format!("umap fit.csv {flags} --labels class"), 1, "row 1 has \"a\"");
    folder.run(&format!("umap fit.csv {flags} --labels z --report run.json"));
    assert_eq!(folder.json("run.json")["options"]["target_neighbors"], 15);
}

#[test]
fn added_rows_get_the_clusters_of_their_neighbours_or_a_new_one() {
    let folder = Folder::empty();
    let far = (0..40).map(|row| format!("f{row},{},{},90,a\n", (row as f32).sin(), (row as f32 * 1.7).sin()));
    folder.write("fit.csv", table("x,y,z", 0..100));
    folder.write("new.csv", table("x,y,z", 100..102) + &far.collect::<String>());
    folder.run("umap fit.csv -o map.csv --cluster --resolution 0.1 --epochs 20 --save-model old.model");
    folder.run("update old.model new.csv -o all.csv");
    let (all, clusters) =
        (folder.text("all.csv"), folder.matrix("all.csv", Some("cluster")).labels.unwrap().cells);
    assert_eq!((&clusters[100..102], all.matches(",2,novel,").count()), (&clusters[..2], 40));
}

#[test]
fn a_model_of_one_batch_corrects_the_next() {
    let folder = Folder::empty();
    let line = |row: usize, shift: f32| {
        let along = |axis: usize| (10 * (row % 2 * axis)) as f32 + ((row * (axis + 2)) as f32).sin();
        format!("{},{},{},s{shift}\n", along(0) + shift, along(1), along(2))
    };
    for (name, shift) in [("fit.csv", 0.0), ("new.csv", 2.5)] {
        folder.write(name, (0..200).fold("x,y,z,sample\n".to_owned(), |text, row| text + &line(row, shift)));
    }
    let novelty = |flags: &str| {
        folder.run(&format!("umap fit.csv -o map.csv --epochs 5 --save-model map.model {flags}"));
        folder.run("transform map.model new.csv -o placed.npy --novelty");
        folder.matrix("placed.npy", None).values().iter().skip(2).step_by(3).sum::<f32>() / 200.0
    };
    let (plain, corrected) = (novelty(""), novelty("--batch sample"));
    assert!(corrected < plain / 2.0, "{corrected} against {plain}");
}

#[test]
fn columns_of_one_name_are_not_guessed() {
    let folder = Folder::empty();
    folder.write("fit.csv", table("x,x,x", 0..40));
    folder.run("umap fit.csv -o map.npy --exclude 3 --epochs 1 --save-model map.model");
    folder.refuses("transform map.model fit.csv -o none.npy", 1, "more columns are named \"x\"");
    folder.run("transform map.model fit.csv -o placed.npy --exclude 3");
    assert_eq!(folder.bytes("placed.npy"), folder.bytes("map.npy"));
}
