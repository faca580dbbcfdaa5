//! `--plot` and `plot`. The page itself is tested in a browser, from nearfold-plot's `tests/browser`.

use crate::{FEW, Folder};

const MAP: &str = "umap few.csv --labels digit --epochs 20 -o map.csv";

#[test]
fn plot_draws_from_the_file_what_the_command_drew() {
    let folder = Folder::new();
    for (command, dims) in [(MAP, 1), (MAP, 2), (MAP, 3), ("pca few.csv --labels digit -o map.csv", 5)] {
        folder.run(&format!("{command} --dims {dims} --plot first.svg"));
        folder.run("plot map.csv --labels digit -o second.svg");
        let picture = folder.text("first.svg");
        assert_eq!(picture, folder.text("second.svg"));
        assert_eq!(picture.matches("<circle").count(), FEW + 10);
        let stem = if command == MAP { "umap" } else { "pc" };
        assert_eq!(picture.matches(&format!(">{stem}")).count(), if dims > 3 { 2 } else { dims });
    }
}

#[test]
fn every_flag_of_plot_reaches_the_picture() {
    let folder = Folder::new();
    folder.run("pca digits.csv --labels digit --dims 4 -o map.csv");
    let picture = |flags: &str| {
        folder.run(&format!("plot map.csv --color digit -o map.png {flags}"));
        folder.bytes("map.png")
    };
    let usual = picture("");
    assert_eq!(usual, picture("--axes 1,2"));
    for flags in [
        "--axes 2,4",
        "--columns pc3,pc4",
        "--title Digits",
        "--point-size 2",
        "--dpi 100",
        "--no-names",
        "--palette tab10",
        "--split digit",
    ] {
        assert_ne!(usual, picture(flags), "{flags}");
    }
}

#[test]
fn sampled_scores_colour_their_own_rows() {
    let folder = Folder::new();
    folder.run(MAP);
    let evaluate = "evaluate few.csv map.csv --labels digit --sample 50 --per-row rows.csv";
    assert!(folder.command(evaluate).output().unwrap().status.success());
    folder.run("plot map.csv --scores rows.csv --color continuity_5 -o map.svg");

    // The same scores, as a file of labels with a line for every row.
    let (table, mut labels) = (folder.text("rows.csv"), vec!["NA"; FEW]);
    let mut lines = table.lines().map(|line| Vec::from_iter(line.split(',')));
    let column = lines.next().unwrap().iter().position(|name| *name == "continuity_5").unwrap();
    lines.for_each(|cells| labels[cells[0].parse::<usize>().unwrap()] = cells[column]);
    folder.write("labels.txt", format!("continuity_5\n{}\n", labels.join("\n")));
    folder.run("plot map.csv --labels labels.txt -o labelled.svg");
    let circles = |name| {
        Vec::from_iter(folder.text(name).lines().filter(|line| line.starts_with("<circle")).map(String::from))
    };
    assert_eq!(circles("map.svg"), circles("labelled.svg"));
    assert_eq!(folder.text("map.svg").matches("#b4b4b4").count(), FEW - 50 + 1);
}

#[test]
fn any_column_of_a_matrix_colours_it_beside_labels() {
    let folder = Folder::new();
    folder.run("pca few.csv --dims 4 -o map.npy");
    folder.write("labels.txt", "a\n".repeat(FEW));
    folder.run("plot map.npy --columns 1,2 --color 3 --arcsinh 5 -o alone.svg");
    folder.run("plot map.npy --columns 1,2 --color 3 --arcsinh 5 --labels labels.txt -o both.svg");
    assert!(folder.text("alone.svg").contains("linearGradient"));
    assert_eq!(folder.text("both.svg"), folder.text("alone.svg"));
}

#[test]
fn many_clusters_are_still_classes() {
    let folder = Folder::new();
    let rows: String = (0..80).map(|row| format!("{row},{row},{row},0\n")).collect();
    folder.write("map.csv", format!("cluster,depth,umap1,umap2\n{rows}"));
    for (column, has_bar) in [("cluster", false), ("depth", true)] {
        folder.run(&format!("plot map.csv --color {column} -o map.svg"));
        assert_eq!(folder.text("map.svg").contains("linearGradient"), has_bar);
    }
}

#[test]
fn stacked_layouts_are_coloured_by_their_file_unless_told_otherwise() {
    let folder = Folder::new();
    folder.write("earlier.csv", "kind,umap1,umap2\nlion,0,0\nlion,1,1\n");
    folder.write("later.csv", "kind,umap1,umap2,novelty\nlion,0,1,1.5\n");
    for (flags, by_file) in [("", true), ("--color file", true), ("--color kind", false)] {
        folder.run(&format!("plot earlier.csv later.csv -o map.svg {flags}"));
        let picture = folder.text("map.svg");
        assert_eq!(
            [">earlier<", ">later<", ">lion<"].map(|name| picture.contains(name)),
            [by_file, by_file, !by_file]
        );
    }
}

#[test]
fn arcsinh_changes_the_colours_and_not_the_places() {
    let folder = Folder::new();
    let table = |name: &str, value: fn(f32) -> f32| {
        let line = |row: usize| format!("{},{row},{}\n", value((row * row) as f32 + 0.5), row % 7);
        format!("{name},umap1,umap2\n{}", (0..80).map(line).collect::<String>())
    };
    folder.write("raw.csv", table("CD3", |value| value));
    folder.write("scaled.csv", table("asinh(CD3 / 5)", |value| (value / 5.0).asinh()));
    folder.run("plot raw.csv --color CD3 --arcsinh 5 -o raw.svg");
    folder.run("plot scaled.csv --labels 1 -o scaled.svg");
    assert_eq!(folder.text("raw.svg"), folder.text("scaled.svg"));
}

#[test]
fn an_excluded_column_is_on_the_page_only_by_request() {
    let folder = Folder::new();
    let table = |with_names: bool| -> String {
        let name = |row: usize| if row == 0 { "name,".into() } else { format!("Patient {row},") };
        let line = |(row, line)| format!("{}{line}\n", if with_names { name(row) } else { String::new() });
        folder.text("few.csv").lines().take(41).enumerate().map(line).collect()
    };
    folder.write("named.csv", table(true));
    folder.write("plain.csv", table(false));
    folder.run("umap plain.csv --labels digit --epochs 2 -o map.csv --save-model m.model");
    let page = |line: String| {
        folder.run(&line);
        folder.text("page.html")
    };
    for command in ["umap --epochs 2 --cluster", "tsne --iterations 2", "pca", "transform m.model"] {
        let map = |input: &str| page(format!("{command} {input} --labels digit -o map.csv --plot page.html"));
        let plain = map("plain.csv");
        assert!(map("named.csv") != plain, "{command}");
        assert!(
            map("named.csv --exclude NAME") == plain && map("named.csv --exclude 1") == plain,
            "{command}"
        );
        assert!(folder.text("map.csv").contains("Patient 7"));
    }
    folder
        .run("umap named.csv --labels digit --exclude name --epochs 2 -o fit.csv --save-model private.model");
    folder.write("capitals.csv", table(true).replacen("name", "Name", 1));
    let placed = |input: &str| page(format!("transform private.model {input} -o new.csv --plot page.html"));
    assert!(placed("named.csv") == placed("plain.csv") && placed("capitals.csv") == placed("plain.csv"));
    assert!(placed("named.csv --labels name") != placed("plain.csv"));
    let plot = |flags: &str| page(format!("plot map.csv -o page.html {flags}"));
    assert!(plot("--exclude name") != plot(""));
    for flags in ["--labels name", "--color name", "--labels digit --color name"] {
        assert!(plot(&format!("--exclude name {flags}")) == plot(flags), "{flags}");
    }
}

#[test]
fn a_page_is_the_same_at_any_number_of_threads() {
    let folder = Folder::new();
    folder.run(&format!("{MAP} --plot one.html --threads 1"));
    folder.run(&format!("{MAP} --plot three.html --threads 3"));
    assert_eq!(folder.text("one.html"), folder.text("three.html"));
}

#[test]
fn text_that_a_png_cannot_show_is_a_warning_in_the_report() {
    let folder = Folder::new();
    folder.write("labels.txt", "細胞\n".repeat(FEW));
    folder.run("pca few.csv --labels labels.txt -o map.csv --plot map.png --report report.json");
    assert!(folder.json("report.json")["warnings"].to_string().contains("font lacks"));
    assert!(
        folder.run("plot map.csv --color label -o map.png --quiet").contains("warning: the PNG's font lacks")
    );
}

#[test]
fn several_colours_get_a_panel_each_and_a_name_may_have_a_comma() {
    let folder = Folder::new();
    folder.write("map.csv", "kind,\"weight, kg\",site,umap1,umap2\nox,1,north,0,0\nelk,2,south,1,1\n");
    let titles = |colors: &[&str]| {
        assert!(folder.command("plot map.csv -qo map.svg").args(colors).status().unwrap().success());
        [">kind<", ">weight, kg<", ">site<"].map(|title| folder.text("map.svg").contains(title))
    };
    assert_eq!(titles(&["--color", "kind,SITE"]), [true, false, true]);
    assert_eq!(titles(&["--color", "?i*", "--exclude", "site"]), [true, false, false]);
    assert_eq!(titles(&["--color", "weight, kg", "--color", "site"]), [false, true, true]);
}

#[test]
fn a_summary_is_drawn_from_its_table_as_summarize_drew_it() {
    let folder = Folder::new();
    // Under this name, numbered groups look like measurements.
    folder.write("groups.csv", folder.text("few.csv").replacen("digit", "k10", 1));
    folder.run("summarize groups.csv --by k10 -o markers.csv --plot first.svg");
    let picture = |flags: &str| {
        folder.run(&format!("plot markers.csv -o second.svg {flags}"));
        folder.text("second.svg")
    };
    let usual = picture("");
    assert_eq!(usual, folder.text("first.svg"));
    assert!(usual.contains(">k10<"));
    folder.write("markers.csv", folder.text("markers.csv").replacen("feature,mean", "Feature,Mean", 1));
    assert_eq!(usual, picture(""));
    assert_ne!(picture("--kind dots"), picture("--kind heatmap"));
    for flags in ["--top 1", "--features p33,P20", "--unscaled", "--palette magma", "--title Pixels"] {
        assert_ne!(usual, picture(flags), "{flags}");
    }
    folder.refuses("plot markers.csv --features p99 -o other.svg", 2, "no feature \"p99\"");
    folder.refuses("plot markers.csv --color p33 -o other.svg", 2, "--color is for a map");
    folder.refuses("plot markers.csv -o other.html", 2, "only a map can be a page");
}

#[test]
fn plot_refuses_what_it_cannot_draw() {
    let folder = Folder::new();
    folder.write("map.csv", "kind,tsne1,tsne2\na,0,0\nb,1,1\n");
    folder.write("far.csv", "row,trustworthiness_5\n0,0.5\n2,0.5\n");
    for (flags, status, expected) in [
        ("-o map.jpg", 2, ".png or .svg or .pdf or .html"),
        ("-o map.png --split kinds", 2, "did you mean \"kind\""),
        ("-o map.png --palette jet2", 2, "viridis"),
        ("-o map.png --top 3", 2, "but the input is a layout"),
        ("-o map.png --layer counts", 2, "give that with --data"),
        ("-o absent/map.png", 1, "there is no folder"),
        ("-o map.png --color knd", 2, "\"kind\""),
        ("-o map.png --color tsne1", 2, "[\"kind\"]"),
        ("-o map.png --arcsinh 5", 2, "for the values of"),
        ("-o map.png --color kind --arcsinh 5", 2, "needs numbers to colour by, not \"a\""),
        ("-o map.png --axes 1,3", 2, "from 1 to 2"),
        ("-o map.png --axes 0,1", 2, "from 1 to 2"),
        ("-o map.png --axes 1,1", 2, "different"),
        ("-o map.png --dpi 0", 2, "--dpi"),
        ("-o map.png --point-size nan", 2, "from 0.1 to 10"),
        ("-o map.html --scores map.csv", 1, "no column \"row\""),
        ("-o map.html --scores far.csv", 1, "\"2\" is not among the layout's 2 rows"),
    ] {
        folder.refuses(&format!("plot map.csv {flags}"), status, expected);
    }
}
