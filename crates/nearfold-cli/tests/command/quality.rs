//! `evaluate` and `compare`.

use serde_json::Value;

use crate::{FEW, Folder};

impl Folder {
    /// Also holds `map.csv`: the first two principal components of `few.csv`, with its labels.
    fn with_map() -> Self {
        let folder = Self::new();
        folder.run("pca few.csv --labels digit -o map.csv");
        folder
    }

    /// The standard output of a command that must succeed, even though the default back end is missing.
    #[track_caller]
    fn printed(&self, arguments: &str) -> String {
        let output = self.command(arguments).env("NEARFOLD_BACKEND", "cuda").output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn scores(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.printed(&format!("{arguments} --json"))).unwrap()
    }
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, allowed: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() <= allowed, "found {found}, expected {expected}");
}

#[test]
fn evaluate_agrees_with_scikit_learn_on_the_digits() {
    let folder = Folder::new();
    folder.run("pca digits.csv --labels digit -o map.csv");
    let scores = folder.scores("evaluate digits.csv map.csv --labels digit");
    // For its own PCA. Distances between digits often tie, and scikit-learn ranks those in no fixed order.
    assert_near(&scores["neighborhoods"][0]["trustworthiness"], 0.83043, 1e-3);
    assert_near(&scores["knn_accuracy"], 0.64329, 1e-4);
    assert_near(&scores["silhouette"], 0.10505, 1e-4);
}

#[test]
fn the_table_shows_what_the_json_holds() {
    let folder = Folder::with_map();
    let command = "evaluate few.csv map.csv --labels digit";
    let (table, scores) = (folder.printed(command), folder.scores(command));
    for (name, score) in [
        ("trustworthiness", &scores["neighborhoods"][0]["trustworthiness"]),
        ("continuity", &scores["neighborhoods"][1]["continuity"]),
        ("preservation", &scores["neighborhoods"][2]["preservation"]),
        ("distance rank correlation", &scores["distance_rank_correlation"]),
        ("kNN accuracy, 10 voters", &scores["knn_accuracy"]),
        ("silhouette", &scores["silhouette"]),
    ] {
        let digits = format!("{:.4}", score.as_f64().unwrap());
        assert!(
            table.lines().any(|line| line.starts_with(name) && line.contains(&digits)),
            "{name}: {table}"
        );
    }
    assert!(!folder.printed("evaluate few.csv map.csv --exclude digit").contains("silhouette"));
}

#[test]
fn every_flag_reaches_the_scores_and_rows_average_to_them() {
    let folder = Folder::with_map();
    let flags = "--metric cosine --standardize -k 9,3 --voters 4 --sample 37 --seed 8 --per-row rows.csv";
    let scores = folder.scores(&format!("evaluate few.csv map.csv --labels digit {flags}"));
    let echoed = ["metric", "standardize", "voters", "sample", "seed"].map(|name| scores[name].to_string());
    assert_eq!(echoed, ["\"cosine\"", "true", "4", "37", "8"]);

    let text = folder.text("rows.csv");
    let lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(',').collect()).collect();
    let by_size =
        "trustworthiness_3,continuity_3,preservation_3,trustworthiness_9,continuity_9,preservation_9";
    assert_eq!(
        (lines[0].join(","), lines.len()),
        (format!("row,digit,{by_size},knn_correct,silhouette"), 38)
    );
    let labels = folder.matrix("few.csv", Some("digit")).labels.unwrap().cells;
    assert!(lines[1..].iter().all(|cells| labels[cells[0].parse::<usize>().unwrap()] == cells[1]));
    let mean = |column: usize| {
        lines[1..].iter().map(|cells| cells[column].parse::<f64>().unwrap()).sum::<f64>() / 37.0
    };
    assert_near(&scores["neighborhoods"][1]["continuity"], mean(6), 1e-6);
    assert_near(&scores["knn_accuracy"], mean(8), 1e-6);
    assert_near(&scores["silhouette"], mean(9), 1e-6);
    assert_eq!(folder.scores("evaluate few.csv map.csv --labels digit --sample all")["sample"], FEW);
}

#[test]
fn compare_sees_through_formats_and_through_a_mirror() {
    let folder = Folder::with_map();
    folder.run("pca few.csv --labels digit -o map.npy");
    assert_eq!(folder.scores("compare map.csv map.npy")["identical"], true);

    let map = folder.matrix("map.npy", None);
    let mirrored = map.values().chunks(2).map(|point| format!("{},{}\n", -2.0 * point[0], 2.0 * point[1]));
    folder.write("mirror.csv", mirrored.collect::<String>());
    let scores = folder.scores("compare map.csv mirror.csv -k 7 --sample 50");
    assert!(scores["identical"] == false && scores["neighbors"] == 7 && scores["sample"] == 50, "{scores}");
    assert_near(&scores["coordinate_correlation"][0], -1.0, 1e-6);
    assert_near(&scores["coordinate_correlation"][1], 1.0, 1e-6);
    assert_near(&scores["procrustes_rmsd"], 0.0, 1e-6);
    assert_near(&scores["neighbor_overlap"], 1.0, 0.0);
    assert_near(&scores["distance_correlation"], 1.0, 1e-6);
    assert!(folder.printed("compare map.csv mirror.csv").contains("-1.0000   1.0000\n"));
}

#[test]
fn what_cannot_be_scored_is_refused() {
    let folder = Folder::with_map();
    let few = "evaluate few.csv map.csv";
    folder.refuses("evaluate digits.csv map.csv --per-row r.csv", 1, "has 200 rows, but the data has 1797");
    folder.refuses("evaluate few.csv absent.csv", 1, "absent.csv");
    folder.refuses("evaluate few.csv", 2, "<LAYOUT>");
    folder.refuses(&format!("{few} -k 5,100 --per-row r.csv"), 2, "--neighbors is 100, but with 200 rows");
    folder.refuses(&format!("{few} --voters 3"), 2, "no labels to vote on");
    folder.refuses(&format!("{few} --sample 0"), 2, "--sample is 0");
    folder.refuses(&format!("{few} --sample most"), 2, "a number of rows, or all");
    folder.refuses(&format!("{few} --per-row rows.npy"), 2, "rows.npy");
    folder.refuses(&format!("{few} --per-row map.csv"), 2, "map.csv");
    folder.refuses("compare map.csv digits.csv", 1, "the first layout has 200 rows, but the second has 1797");
    folder.refuses("compare map.csv map.csv -k 200", 2, "--neighbors is 200");
}
