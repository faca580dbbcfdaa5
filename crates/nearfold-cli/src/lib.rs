//! The `nearfold` command, as a function that the binary and the Python package both call.

mod analysis;
mod arguments;
mod causes;
mod classes;
mod cluster;
mod console;
mod data;
mod engine;
mod failure;
mod features;
mod files;
mod inspect;
mod interrupt;
mod job;
mod landmarks;
mod layouts;
mod listings;
mod map_data;
mod maps;
mod models;
mod new_rows;
mod pictures;
mod plot;
mod predictions;
mod provenance;
mod quality;
mod reduction;
mod report;
mod scale;
mod snapshots;
mod source;
mod stages;
mod summarize;
mod transform;
mod update;

use std::ffi::OsString;

use arguments::Command;
use console::Console;

/// The manual's Rust examples run as this item's tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

/// The commands and their flags.
pub fn grammar() -> clap::Command {
    Command::grammar()
}

/// Runs a command line, whose first word is the program's name, and returns its exit status.
///
/// It takes over Ctrl-C and other signals, and may end the process, so a process calls it once, as its last act.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let (command, flags) = Command::from_words(words);
    nearfold_io::silence_caught_panics();
    let console = Console::new(command.is_quiet());
    let outcome = match &command {
        Command::Tsne(arguments) => maps::embed(arguments, &console),
        Command::Umap(arguments) => maps::embed(arguments, &console),
        Command::Transform(arguments) => transform::transform(arguments, &console),
        Command::Update(arguments) => update::update(arguments, &console),
        Command::Inverse(arguments) => models::inverse(arguments, &console),
        Command::Combine(arguments) => models::combine(arguments, &console),
        Command::Landmarks(arguments) => landmarks::landmarks(arguments, &console),
        Command::Knn(arguments) => stages::knn(arguments, &console),
        Command::Pca(arguments) => stages::pca(arguments, &console),
        Command::Cluster(arguments) => cluster::cluster(arguments, &console),
        Command::Summarize(arguments) => summarize::summarize(arguments, &console),
        Command::Evaluate(arguments) => quality::evaluate(arguments, &console),
        Command::Compare(arguments) => quality::compare(arguments, &console),
        Command::Plot(arguments) => plot::plot(arguments, &console),
        Command::Inspect(arguments) => inspect::inspect(arguments, &console),
        Command::Devices => listings::devices(),
        Command::Completions { shell } => listings::completions(*shell),
    };
    outcome.map_or_else(
        |failure| {
            let failure = causes::explain(failure, &flags, matches!(command, Command::Pca(_)));
            console.fail(&failure);
            if failure.status == failure::INTERRUPTED { interrupt::status() } else { failure.status }
        },
        |()| 0,
    )
}
