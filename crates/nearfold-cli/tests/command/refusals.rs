//! Bad data ends with status 1 and bad usage with 2; the message names the cause, and nothing is written.

use crate::Folder;

#[test]
fn bad_data_is_refused_by_every_command() {
    let folder = Folder::new();
    folder.write("nan.csv", "x,y\n1,2\n3,NaN\n5,6\n");
    folder.write("word.csv", "x,y\n1,2\nn/a,4\n5,6\n");
    folder.write("ragged.csv", "x,y\n1,2\n3\n5,6\n");
    folder.write("empty.csv", "");
    for command in ["tsne -o out.csv", "umap -o out.npy --plot out.png", "knn -o out.npz", "pca -o out.csv"] {
        for (input, expected) in [
            ("nan.csv", "error: nan.csv, line 3, column \"y\": \"NaN\" is not a finite number\n  help: "),
            ("word.csv", "word.csv, line 3, column \"x\": \"n/a\" is not a number"),
            ("ragged.csv", "ragged.csv, line 3: the row has 1 column, but the header has 2"),
            ("empty.csv", "empty.csv: the file is empty"),
            ("absent.csv", "absent.csv: cannot be read"),
            (".", "the folder has no matrix.mtx"),
        ] {
            folder.refuses(&format!("{command} {input}"), 1, expected);
        }
    }
}

#[test]
fn a_job_beyond_the_memory_limit_is_refused_with_both_figures() {
    let folder = Folder::new();
    for command in ["tsne -o out.csv", "umap -o out.csv", "knn -o out.npz", "pca -o out.csv"] {
        let limited = |limit: &str| format!("{command} few.csv --report run.json --memory-limit {limit}");
        folder.refuses(
            &limited("1.5K"),
            1,
            "MiB of memory, but the limit is 1.5 KiB\n  help: use fewer rows",
        );
        folder.run(&limited("1TB"));
        let report = folder.json("run.json");
        let parts = [&report["memory"]["host_bytes"], &report["input"]["held_bytes"]];
        let needed: u64 = parts.into_iter().map(|bytes| bytes.as_u64().unwrap()).sum();
        let is_in_blocks = || folder.json("run.json")["memory"]["block_rows"].is_u64();
        let short = folder.command(&limited(&format!("{}B", needed - 1))).output().unwrap();
        let is_refused = String::from_utf8(short.stderr).unwrap().contains("or raise --memory-limit");
        assert!(if short.status.success() { is_in_blocks() } else { is_refused }, "{command}");
        folder.run(&limited(&format!("{needed}B")));
        assert!(!is_in_blocks(), "{command}");
    }
}

#[test]
fn an_impossible_option_is_bad_usage() {
    let folder = Folder::new();
    for (arguments, expected) in [
        ("tsne -o m.csv --perplexity 0", "--perplexity is 0, but"),
        ("tsne -o m.csv --perplexity -5", "--perplexity is -5, but"),
        ("tsne -o m.csv --perplexity NaN", "--perplexity is NaN, but"),
        ("tsne -o m.csv --perplexity 500", "the data has 200 rows"),
        ("tsne -o m.csv --dims 50", "--dims is 50, but"),
        ("tsne -o m.csv --metric canberra", "euclidean"),
        ("tsne -o m.csv --init pcs", "pca, spectral, random or a file"),
        ("tsne -o m.csv --labels digits", "there is no column \"digits\""),
        ("tsne -o m.csv --threads 0", "--threads"),
        ("tsne -o m.csv --knn lists.npz --recall 0.9", "cannot be used with"),
        ("tsne -o m.csv --memory-limit 8", "such as 500M or 8G"),
        ("umap -o m.csv --min-dist 5", "--min-dist is 5, but"),
        ("knn -o m.npz -k 0", "-k is 0, but"),
        ("pca -o m.csv --dims 99", "--dims is 99, but"),
        ("tsne", "--output"),
    ] {
        folder.refuses(&format!("{arguments} few.csv"), 2, expected);
    }
}

#[test]
fn a_value_out_of_range_is_refused_before_the_input_is_read() {
    let folder = Folder::new();
    folder.refuses("tsne absent.csv -o m.csv --momentum 1", 2, "--momentum is 1, but");
    folder.refuses("umap absent.csv -o m.csv --recall 2", 2, "--recall is 2, but");
    folder.refuses("umap absent.csv -o m.csv --epochs 2.5", 2, "it must be a whole number");
}

#[test]
fn a_file_that_does_not_fit_the_data_is_named() {
    let folder = Folder::new();
    folder.run("knn digits.csv -o lists.npz");
    folder.run("pca digits.csv -o start.npy");
    folder.write("labels.txt", "a\nb\n");
    folder.refuses(
        "umap few.csv -o m.csv --knn lists.npz",
        1,
        "lists.npz: has 1797 rows, but the data has 200",
    );
    folder.refuses(
        "umap few.csv -o m.csv --init start.npy",
        1,
        "start.npy: has 1797 rows, but the data has 200",
    );
    folder.refuses("umap few.csv -o m.csv --labels labels.txt", 1, "labels.txt: has 2 labels");
}

#[test]
fn a_bad_output_is_refused_before_the_input_is_read() {
    let folder = Folder::new();
    folder.write("bad.csv", "");
    for (arguments, status, expected) in [
        ("tsne -o m.xlsx", 2, "end the name in .csv or .tsv or .npy"),
        ("tsne -o m.csv --plot m.jpg", 2, "end the name in .png"),
        ("tsne -o m.csv --report m.txt", 2, "end the name in .json"),
        ("knn -o m.csv", 2, "end the name in .npz"),
        ("tsne -o ./bad.csv", 2, "would replace an input"),
        ("tsne -o few.csv --init few.csv", 2, "would replace an input"),
        ("tsne -o few.csv --labels few.csv", 2, "would replace an input"),
        ("pca -o m.csv --loadings ./m.csv", 2, "two outputs have this path"),
        ("tsne -o m.csv --plot absent/m.png", 1, "cannot be written: there is no folder"),
    ] {
        folder.refuses(&format!("{arguments} bad.csv"), status, expected);
    }
}

#[test]
fn cuda_without_a_device_fails_and_does_not_fall_back() {
    let folder = Folder::new();
    folder.refuses("tsne few.csv -o m.csv --backend cuda", 1, "CUDA");
    let chosen = |flags: &str| {
        let mut command = folder.command(&format!("pca few.csv -o m.csv {flags}"));
        command.env("NEARFOLD_BACKEND", "cuda").output().unwrap().status.code()
    };
    assert_eq!([chosen(""), chosen("--backend cpu"), chosen("--backend auto")], [Some(1), Some(0), Some(0)]);
}
