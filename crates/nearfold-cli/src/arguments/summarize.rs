//! The flags of `summarize`.

use clap::Args;

#[derive(Args)]
pub struct SummarizeArgs {
    /// Print only warnings and errors
    #[arg(short, long)]
    pub quiet: bool,
}
