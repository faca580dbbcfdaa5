//! The `nearfold` binary, run as a user runs it.

mod cluster;
mod completions;
mod files;
mod hard;
mod ids;
mod maps;
mod metrics;
mod models;
mod offsets;
mod outputs;
mod pairs;
mod pictures;
mod process;
mod quality;
mod refusals;
mod selection;
mod stages;
mod summarize;
mod wgpu;

use std::path::PathBuf;
use std::process::Command;

use nearfold_io::{Dataset, ReadOptions};

const DIGITS: &str = include_str!("../../../../examples/digits.csv");

/// The rows of `few.csv`: enough for every default, few enough to be quick.
const FEW: usize = 200;

/// A folder that holds `digits.csv`, and its first rows as `few.csv`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn new() -> Self {
        let folder = Self::empty();
        folder.write("digits.csv", DIGITS);
        folder.write("few.csv", DIGITS.split_inclusive('\n').take(FEW + 1).collect::<String>());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&self.bytes(name)).unwrap()
    }

    fn matrix(&self, name: &str, labels: Option<&str>) -> Dataset {
        let options =
            ReadOptions { labels: labels.map(str::to_owned), threads: Some(1), ..Default::default() };
        nearfold_io::read(&self.path(name), &[] as &[PathBuf], &options).unwrap()
    }

    fn listing(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> =
            self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// The command sees no GPU, whatever the machine has.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nearfold"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command.env_remove("NEARFOLD_BACKEND").env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    /// A line for the shell, which finds the binary as `nearfold`.
    #[cfg(unix)]
    fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &line.replace("nearfold", "\"$0\""), env!("CARGO_BIN_EXE_nearfold")]);
        shell.current_dir(&self.0).env_remove("NEARFOLD_BACKEND");
        shell
    }

    /// Waits until a running command has written to a temporary file.
    #[cfg(unix)]
    fn await_staged(&self, child: &mut std::process::Child) -> std::fs::Metadata {
        loop {
            let hidden =
                self.listing().into_iter().filter(|path| path.to_string_lossy().contains("/.nearfold-"));
            if let Some(staged) = hidden.filter_map(|path| path.metadata().ok()).find(|file| file.len() > 0) {
                return staged;
            }
            assert!(child.try_wait().unwrap().is_none(), "the command ended first");
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    /// Runs a command that must succeed, and gives its standard error.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && output.stdout.is_empty(), "{arguments}: {messages}");
        messages
    }

    /// Runs a command that must fail with this status and message, and leave no file behind.
    #[track_caller]
    fn refuses(&self, arguments: &str, status: i32, expected: &str) {
        let before = self.listing();
        let output = self.command(arguments).output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(messages.contains(expected), "{arguments}: {messages:?} lacks {expected:?}");
        assert_eq!(output.status.code(), Some(status), "{arguments}: {messages}");
        assert_eq!(self.listing(), before, "{arguments}");
    }
}

fn distance(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| (f64::from(a) - f64::from(b)).powi(2)).sum::<f64>().sqrt()
}

/// The `k` other rows nearest to `row`, as (distance, index).
fn nearest(data: &Dataset, row: usize, k: usize) -> Vec<(f64, usize)> {
    let rows: Vec<_> = data.values().chunks(data.columns()).collect();
    let others = (0..rows.len()).filter(|&other| other != row);
    let mut all: Vec<_> = others.map(|other| (distance(rows[row], rows[other]), other)).collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all[..k].to_vec()
}
