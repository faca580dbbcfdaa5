//! `tsne` and `umap`.

use nearfold_io::Dataset;

use crate::{FEW, Folder, distance, nearest};

/// Each method, with flags that make it brief.
const BRIEF: [&str; 2] = ["tsne --early-iterations 20 --iterations 20", "umap --epochs 20"];

/// Scores a map of the digits: neighbours share a label, and the classes lie apart.
fn assert_ten_clear_clusters(map: &Dataset) {
    const NEIGHBORS: usize = 10;
    let digits: Vec<usize> =
        map.labels.as_ref().unwrap().cells.iter().map(|cell| cell.parse().unwrap()).collect();
    let points: Vec<_> = map.values().chunks(2).collect();
    let (mut sizes, mut agreeing) = ([0.0; 10], [0.0; 10]);
    for (row, &digit) in digits.iter().enumerate() {
        sizes[digit] += 1.0;
        let alike = nearest(map, row, NEIGHBORS).iter().filter(|(_, other)| digits[*other] == digit).count();
        agreeing[digit] += alike as f64 / NEIGHBORS as f64;
    }
    let accuracy = agreeing.iter().sum::<f64>() / digits.len() as f64;
    assert!(accuracy > 0.96, "neighbour label accuracy {accuracy}");
    assert!(
        agreeing.iter().zip(sizes).all(|(agreeing, size)| agreeing / size > 0.88),
        "{agreeing:?} of {sizes:?}"
    );

    let silhouette = |row: usize| {
        let mut means = [0.0; 10];
        for (point, &digit) in points.iter().zip(&digits) {
            means[digit] += distance(points[row], point) / sizes[digit];
        }
        let own = std::mem::replace(&mut means[digits[row]], f64::INFINITY);
        let other = means.into_iter().fold(f64::INFINITY, f64::min);
        (other - own) / other.max(own)
    };
    let silhouette = (0..digits.len()).map(silhouette).sum::<f64>() / digits.len() as f64;
    // The first two principal components score 0.1.
    assert!(silhouette > 0.5, "silhouette {silhouette}");
}

#[test]
fn both_methods_draw_the_digits_as_ten_clear_clusters() {
    let folder = Folder::new();
    for method in ["tsne", "umap"] {
        let messages = folder.run(&format!("{method} digits.csv --labels digit -o map.csv --plot map.png"));
        assert!(messages.contains("1797 rows x 64 columns") && !messages.contains("warning"), "{messages}");
        assert_eq!(messages.contains("KL "), method == "tsne", "{messages}");
        assert!(folder.text("map.csv").starts_with(&format!("digit,{method}1,{method}2\n0,")));
        assert!(folder.bytes("map.png").starts_with(b"\x89PNG"));
        assert_ten_clear_clusters(&folder.matrix("map.csv", Some("digit")));
    }
}

#[test]
fn one_seed_gives_the_same_bytes_at_any_number_of_threads() {
    let folder = Folder::new();
    let meshed = format!("{} --repulsion fft --search approximate", BRIEF[0]);
    for method in [BRIEF[0], BRIEF[1], &meshed] {
        let map = |flags: &str| {
            folder.run(&format!("{method} digits.csv --labels digit -o map.npy {flags}"));
            folder.bytes("map.npy")
        };
        let one = map("--seed 5 --threads 1");
        assert!(one == map("--seed 5 --threads 2") && one == map("--seed 5 --threads 7"), "{method}");
        assert!(one != map("--seed 6"), "{method}");
    }
}

#[test]
fn a_neighbour_file_gives_the_same_map_as_the_search() {
    let folder = Folder::new();
    for metric in ["euclidean", "cosine"] {
        let data = format!("digits.csv --labels digit --metric {metric}");
        folder.run(&format!("knn {data} -k 90 -o lists.npz"));
        for method in BRIEF {
            folder.run(&format!("{method} {data} -o searched.npy"));
            folder.run(&format!("{method} {data} -o supplied.npy --knn lists.npz"));
            assert!(folder.bytes("searched.npy") == folder.bytes("supplied.npy"), "{method} {metric}");
        }
    }
    folder.run("umap digits.csv --labels digit --epochs 20 -o other.npy --metric cosine");
    folder.run("knn digits.csv --labels digit --metric manhattan -o lists.npz");
    folder.run("umap digits.csv --labels digit --epochs 20 -o supplied.npy --metric cosine --knn lists.npz");
    assert!(folder.bytes("other.npy") != folder.bytes("supplied.npy"), "the file was not used");
}

#[test]
fn a_written_map_serves_as_a_start_in_any_format() {
    let folder = Folder::new();
    let resumed = ["start.csv", "start.npy"].map(|start| {
        folder.run(&format!("{} few.csv --labels digit -o {start}", BRIEF[1]));
        folder.run(&format!("{} few.csv --labels digit --init {start} -o map.npy", BRIEF[0]));
        folder.bytes("map.npy")
    });
    folder.run(&format!("{} few.csv --labels digit -o map.npy", BRIEF[0]));
    assert!(resumed[0] == resumed[1] && resumed[0] != folder.bytes("map.npy"));
}

#[test]
fn stacked_files_keep_their_ids_and_take_labels_from_a_file() {
    let folder = Folder::new();
    let few = folder.text("few.csv");
    let with_ids = |id: &str| {
        few.lines().map(|line| format!("{line},{id}\n")).collect::<String>().replacen(id, "who", 1)
    };
    folder.write("a.csv", with_ids("ann"));
    folder.write("b.csv", with_ids("=bob"));
    folder.write("kinds.txt", "kind\n".to_owned() + &"x\ny\n".repeat(FEW));
    let messages =
        folder.run("umap a.csv b.csv --labels kinds.txt --exclude digit --dims 3 --epochs 5 -o map.tsv");
    assert!(
        messages.contains("400 rows x 64 columns") && messages.contains("\"digit\", \"who\""),
        "{messages}"
    );
    let map = folder.text("map.tsv");
    let lines: Vec<_> = map.lines().collect();
    assert_eq!((lines.len(), lines[0]), (2 * FEW + 1, "digit\twho\tsample\tkind\tumap1\tumap2\tumap3"));
    assert!(lines[1].starts_with("0\tann\ta\tx\t") && lines[FEW + 2].starts_with("1\t'=bob\tb\ty\t"));
}

#[test]
fn every_flag_reaches_the_engine() {
    let shared = "seed=9 init=random pca=12 metric=manhattan search=approximate recall=0.9 neighbors=21";
    let methods = [
        (
            "tsne",
            "perplexity=7 early-iterations=3 early-exaggeration=5 early-momentum=0.25 iterations=4 exaggeration=2 \
             momentum=0.5 learning-rate=11 max-step=6 repulsion=fft grid-spacing=0.75",
        ),
        (
            "umap",
            "dims=4 min-dist=0.25 spread=2 epochs=3 learning-rate=0.5 negative-samples=7 repulsion-strength=1.5 \
             local-connectivity=2.5 mix-ratio=0.75",
        ),
        ("umap", "a=1.25 b=0.5 epochs=3 graph=binary"),
    ];
    let folder = Folder::new();
    for (method, own) in methods {
        let settings = || shared.split(' ').chain(own.split(' '));
        let flags: String = settings().map(|setting| format!(" --{setting}")).collect();
        folder.run(&format!("{method} few.csv -o map.npy --report run.json --standardize{flags}"));
        let options = &folder.json("run.json")["options"];
        assert_eq!(options["standardize"], true);
        for (flag, value) in settings().filter_map(|setting| setting.split_once('=')) {
            let name = flag.replace('-', "_");
            let in_phase =
                name.strip_prefix("early_").map_or(&options["main"][&name], |name| &options["early"][name]);
            let found = options.get(&name).unwrap_or(in_phase);
            assert!(
                found == value || found.as_f64().is_some_and(|found| Ok(found) == value.parse()),
                "{flag}: {found}"
            );
        }
    }
}
