//! Under `ulimit -v` and `ulimit -d`, a job runs or ends with an error. It never aborts.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

const DIGITS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/digits.csv");

/// The exit status and the messages.
fn limited(folder: &Path, flag: &str, mebibytes: u32, arguments: &[&str]) -> (Option<i32>, String) {
    let script = format!("ulimit {flag} {} && exec \"$@\"", mebibytes * 1024);
    let mut command = Command::new("sh");
    command.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_nearfold")]).args(arguments);
    let output = command.args(["--backend", "cpu"]).current_dir(folder).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_job_beyond_the_limit_is_refused_and_one_within_it_runs_on_many_threads() {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..20_000).map(|row| format!("{}.5,{}.5\n", row % 137, row % 1009)).collect();
    std::fs::write(folder.path().join("long.csv"), format!("a,b\n{rows}")).unwrap();
    for flag in ["-v", "-d"] {
        let (status, errors) =
            limited(folder.path(), flag, 800, &["knn", "long.csv", "-k", "10000", "-o", "out.npz"]);
        assert!(status == Some(1) && errors.contains("neighbors stage would need"), "{errors}");
        assert!(errors.contains(&format!("ulimit {flag}")), "{errors}");

        let (status, errors) =
            limited(folder.path(), flag, 800, &["pca", DIGITS, "--threads", "32", "-o", "out.csv"]);
        assert_eq!(status, Some(0), "{errors}");
        assert_eq!(std::fs::read_to_string(folder.path().join("out.csv")).unwrap().lines().count(), 1798);
    }
}

#[test]
fn an_input_beyond_the_limit_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    // Each cell takes two bytes here, and four once it is read.
    let (header, row) =
        (Vec::from_iter((0..1000).map(|at| format!("c{at}"))).join(","), ["1"; 1000].join(","));
    std::fs::write(folder.path().join("wide.csv"), header + &format!("\n{row}").repeat(10_000)).unwrap();
    let (status, errors) =
        limited(folder.path(), "-d", 32, &["pca", "wide.csv", "--threads", "1", "-o", "out.csv"]);
    assert!(status == Some(1) && errors.contains("more memory than its ulimit allows"), "{errors}");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
