//! The `nearfold` binary.

#[cfg(target_os = "linux")]
mod allocator;

fn main() -> std::process::ExitCode {
    #[cfg(target_os = "linux")]
    allocator::respect_ulimit();
    nearfold_cli::run(std::env::args_os()).into()
}
