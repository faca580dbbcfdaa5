//! The commands that read nothing, and only print.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Command;
use crate::console::print;
use crate::failure::Result;

pub fn devices() -> Result<()> {
    print(nearfold::devices().iter().map(|device| {
        let state = if device.usable { "available" } else { "unavailable" };
        let number = device.gpu.map_or_else(String::new, |gpu| format!("GPU {gpu}: "));
        format!("{:8}{state:13}{number}{}", device.backend, device.description)
    }))
}

pub fn completions(shell: Shell) -> Result<()> {
    // The generator panics if it cannot write, so it does not get standard output itself.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "nearfold", &mut script);
    print(String::from_utf8_lossy(&script).lines().map(str::to_owned))
}
