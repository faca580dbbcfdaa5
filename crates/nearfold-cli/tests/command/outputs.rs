//! No output replaces an input, or shows it to anyone new.

use crate::Folder;

const REPLACES: &str = "this output would replace an input";

#[test]
fn snapshots_replace_no_input_and_no_other_output() {
    let folder = Folder::new();
    folder.write("s-0100.csv", folder.bytes("few.csv"));
    folder.run("pca few.csv -o m-0020.csv");
    folder.write("l-0010.csv", "a\n".repeat(crate::FEW));
    for line in [
        "umap s-0100.csv -o s.csv --snapshots 100",
        "tsne s-0100.csv -o ./s.csv --snapshots 25",
        "umap few.csv --init m-0020.csv -o m.csv --snapshots 10",
        "tsne few.csv --labels l-0010.csv -o l.csv --snapshots 10",
    ] {
        folder.refuses(line, 2, REPLACES);
    }
    folder.refuses("umap few.csv -o n.csv --snapshots 10 --save-model n-0030.csv", 2, "two outputs");
    // These never reach the input's number.
    folder.run("umap s-0100.csv -o s.csv --snapshots 40 --epochs 120");
    folder.run("umap s-0100.csv -o s.csv --snapshots 20 --epochs 80");
    assert_eq!(folder.bytes("s-0100.csv"), folder.bytes("few.csv"));
    assert!(folder.path("s-0120.csv").exists() && folder.path("s-0020.csv").exists());
}

#[test]
fn the_files_of_a_10x_folder_are_inputs() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("run")).unwrap();
    folder.write(
        "run/matrix.mtx",
        "%%MatrixMarket matrix coordinate integer general\n2 3 3\n1 1 5\n2 2 1\n1 3 2\n",
    );
    folder.write("run/barcodes.tsv", "A-1\nC-1\nG-1\n");
    folder.write("run/features.tsv", "g1\tCD3\ng2\tCD4\n");
    folder.refuses("pca run -o run/barcodes.tsv", 2, REPLACES);
    folder.refuses("pca run -o scores.csv --loadings run/features.tsv", 2, REPLACES);
    for _ in 0..2 {
        folder.run("pca run -o run/scores.tsv");
    }
}

impl Folder {
    /// A Zarr array of 4 x 2 bytes.
    fn write_store(&self, name: &str) {
        std::fs::create_dir_all(self.path(&format!("{name}/0"))).unwrap();
        let metadata = r#"{"shape": [4, 2], "chunks": [4, 2], "dtype": "|u1", "dimension_separator": "/"}"#;
        self.write(&format!("{name}/.zarray"), metadata);
        self.write(&format!("{name}/0/0"), [1, 9, 4, 2, 7, 7, 0, 3]);
    }
}

#[test]
fn no_output_lands_in_a_zarr_store() {
    let folder = Folder::new();
    folder.write_store("samples/a.zarr");
    for input in ["samples", "samples/a.zarr"] {
        folder.refuses(&format!("pca {input} -o samples/a.zarr/0/scores.csv"), 2, "inside a Zarr store");
        folder.run(&format!("pca {input} -o samples/scores.csv"));
    }
}

#[test]
fn no_output_becomes_a_sample_of_its_input_folder() {
    let folder = Folder::new();
    for name in ["cells", "shards/year=1"] {
        std::fs::create_dir_all(folder.path(name)).unwrap();
    }
    folder.run("pca few.csv -o cells/a.h5ad");
    folder.run("pca few.csv -o shards/year=1/a.parquet");
    for line in ["cells -o cells/b.h5ad", "cells -o cells/b.parquet", "shards -o shards/year=1/b.parquet"] {
        folder.refuses(&format!("pca {line}"), 2, "on the next run");
    }
    for line in ["cells -o cells/_b.h5ad", "shards -o shards/b.h5ad", "cells/a.h5ad -o cells/b.h5ad"] {
        folder.run(&format!("pca {line}"));
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, File, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    use std::process::Stdio;

    use super::REPLACES;
    use crate::Folder;

    impl Folder {
        fn chmod(&self, name: &str, mode: u32) {
            fs::set_permissions(self.path(name), Permissions::from_mode(mode)).unwrap();
        }

        fn mode(&self, name: &str) -> u32 {
            fs::metadata(self.path(name)).unwrap().mode() & 0o777
        }

        /// Runs a command that must succeed, under the usual umask.
        #[track_caller]
        fn run_openly(&self, line: &str) {
            assert!(
                self.shell(&format!("umask 022; nearfold {line}")).output().unwrap().status.success(),
                "{line}"
            );
        }
    }

    #[test]
    fn an_input_is_known_under_any_name() {
        let folder = Folder::new();
        symlink("few.csv", folder.path("s-0010.csv")).unwrap();
        fs::hard_link(folder.path("few.csv"), folder.path("hard.csv")).unwrap();
        folder.refuses("umap few.csv -o s.csv --snapshots 10", 2, REPLACES);
        folder.refuses("pca few.csv -o hard.csv", 2, REPLACES);
        let input = File::open(folder.path("few.csv")).unwrap();
        let redirected = folder.command("pca - -o few.csv").stdin(input).output().unwrap();
        assert!(String::from_utf8_lossy(&redirected.stderr).contains(REPLACES));
    }

    #[test]
    fn no_output_is_more_open_than_any_input() {
        let folder = Folder::new();
        let map = "umap few.csv --epochs 2 --snapshots 2 -o m.csv --plot m.html --save-model m.model --report m.json";
        let outputs = ["m.csv", "m-0002.csv", "m.html", "m.model", "m.json"];
        // Each run after the first replaces files that were more open.
        for (input, output) in [(0o444, 0o644), (0o640, 0o640), (0o600, 0o600)] {
            folder.chmod("few.csv", input);
            folder.run_openly(map);
            assert_eq!(outputs.map(|name| folder.mode(name)), [output; 5], "{input:o}");
        }
        folder.chmod("digits.csv", 0o644);
        for (line, name) in [
            ("pca digits.csv few.csv -o", "stacked.csv"),
            ("transform m.model digits.csv -o", "placed.csv"),
            ("inspect - <few.csv -o", "piped.npy"),
            ("pca digits.csv -o", "m.csv"),
        ] {
            folder.run_openly(&format!("{line} {name}"));
            assert_eq!(folder.mode(name), 0o600, "{line}");
        }
    }

    #[test]
    fn a_private_folder_guards_what_leaves_it() {
        let folder = Folder::new();
        fs::create_dir(folder.path("private")).unwrap();
        folder.write("private/few.csv", folder.bytes("few.csv"));
        folder.chmod("private/few.csv", 0o644);
        folder.chmod("private", 0o700);
        symlink("private/few.csv", folder.path("link.csv")).unwrap();
        folder.run_openly("pca link.csv -o outside.csv --loadings private/inside.csv");
        assert_eq!([folder.mode("outside.csv"), folder.mode("private/inside.csv")], [0o600, 0o644]);
    }

    #[test]
    fn any_private_part_of_a_folder_of_samples_guards_the_output() {
        let folder = Folder::new();
        folder.write_store("stores/a.zarr");
        for name in ["runs/a/outs/filtered_feature_bc_matrix", "cells"] {
            fs::create_dir_all(folder.path(name)).unwrap();
        }
        let in_run = |name| format!("runs/a/outs/filtered_feature_bc_matrix/{name}");
        let matrix = "%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 0.5\n2 2 1\n1 3 2\n";
        folder.write(&in_run("matrix.mtx"), matrix);
        folder.write(&in_run("barcodes.tsv"), "A-1\nC-1\nG-1\n");
        folder.write(&in_run("features.tsv"), "g1\tCD3\ng2\tCD4\n");
        folder.run("pca few.csv -o cells/a.h5ad");
        assert!(folder.shell("chmod -R go+rX stores runs cells").status().unwrap().success());
        for (input, part) in [
            ("stores/a.zarr", "stores/a.zarr"),
            ("stores/a.zarr", "stores/a.zarr/0/0"),
            ("stores", "stores/a.zarr/0"),
            ("runs", "runs/a/outs"),
            ("runs", &in_run("barcodes.tsv")),
            ("cells", "cells/a.h5ad"),
        ] {
            for (mode, expected) in [(0o700, 0o600), (0o755, 0o644)] {
                folder.chmod(part, mode);
                folder.run_openly(&format!("inspect {input} -o seen.csv"));
                assert_eq!(folder.mode("seen.csv"), expected, "{part}");
                fs::remove_file(folder.path("seen.csv")).unwrap();
            }
        }
    }

    #[test]
    fn another_group_gains_nothing() {
        let folder = Folder::new();
        let own = fs::metadata(folder.path("few.csv")).unwrap().gid();
        // The superuser may give a file to any group, and others to those that they are in.
        let listed = String::from_utf8(folder.shell("id -G").output().unwrap().stdout).unwrap();
        let mut groups = listed.split_whitespace().map(|group| group.parse().unwrap()).chain([own + 1]);
        let Some(other) =
            groups.find(|&group| group != own && chown(folder.path("few.csv"), None, Some(group)).is_ok())
        else {
            return eprintln!("skipped: this user is in only one group");
        };
        folder.chmod("few.csv", 0o640);
        folder.write("old.csv", "");
        folder.chmod("old.csv", 0o640);
        chown(folder.path("old.csv"), None, Some(other)).unwrap();
        folder.run_openly("pca few.csv -o new.csv --loadings old.csv");
        assert_eq!([folder.mode("new.csv"), folder.mode("old.csv")], [0o600, 0o640]);
        assert_eq!(fs::metadata(folder.path("old.csv")).unwrap().gid(), other);
    }

    #[test]
    fn a_file_is_private_while_it_is_written() {
        let folder = Folder::new();
        folder.chmod("few.csv", 0o600);
        let line =
            "umask 022; exec nearfold umap few.csv -o m.csv --epochs 100000000 --snapshots 50 --threads 1";
        let mut child = folder.shell(line).stderr(Stdio::null()).spawn().unwrap();
        let staged = folder.await_staged(&mut child);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(staged.mode() & 0o777, 0o600);
    }
}
