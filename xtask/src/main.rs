//! `cargo xtask`: everything that takes more than one cargo command.

mod bench;
mod bindings;
mod checks;
mod ffmpeg;
mod fuzz;
mod package;
mod phones;
mod samples;
mod setup;
mod trainer;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use xshell::Shell;

use checks::Suite;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Install what the tests need, and run them
    Test {
        /// [default: rust]
        suites: Vec<Suite>,
        /// Run every suite that this machine supports. Needs root, micromamba and about 10 GB
        #[arg(long, conflicts_with = "suites")]
        all: bool,
        /// With --all, leave out this suite
        #[arg(long, value_name = "SUITE", requires = "all")]
        skip: Vec<Suite>,
    },
    /// Run the formatters' checks, the linters and the type checker
    Lint,
    /// Fuzz the project's own parsers. Failing inputs are saved in the target directory, under
    /// `fuzz`
    Fuzz {
        #[arg(value_parser = fuzz::PARSERS, default_values = fuzz::PARSERS)]
        parsers: Vec<String>,
        /// The time limit per parser
        #[arg(long, default_value_t = 600)]
        seconds: u32,
    },
    /// Set up libtorch, and run `tunewhen-train` with these arguments
    #[command(disable_help_flag = true)]
    Train {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Build the AAR, as a Maven repository, and the sample app
    Android {
        /// The Maven group [default: tunewhen]
        #[arg(long)]
        group: Option<String>,
    },
    /// Build the XCFramework, the Swift package and the sample app
    Ios {
        /// Also prepare a package whose binary target will be served from this base URL
        #[arg(long, value_name = "URL")]
        release_url: Option<String>,
    },
    /// Build a static aarch64 command line, for Raspberry Pi-class devices
    Static,
    /// Build the aarch64 shared library, and print its size in bytes
    Size,
    /// Run the benchmark on an Android phone, over adb, and save its report
    Phone(phones::adb::Arguments),
    /// Compare devices' benchmark reports, in an HTML page with plots
    Compare {
        #[arg(required = true, value_name = "REPORT")]
        reports: Vec<PathBuf>,
        #[arg(short, long, value_name = "FILE", default_value = "latency.html")]
        output: PathBuf,
    },
    /// Benchmark tunewhen against other tools and lower bounds, and update docs/performance.md
    Bench(bench::Arguments),
    /// Benchmark the trainer against PyTorch and implicit
    BenchTrainer {
        /// The trainer's data directory [default: one in the cache]
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
    },
    /// Regenerate the audio files in `samples/`
    Samples,
}

fn main() -> Result<()> {
    let shell = &Shell::new()?;
    shell.change_dir(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .parent()
            .context("CARGO_MANIFEST_DIR must have a parent directory")?,
    );
    match Task::parse() {
        Task::Test { all: true, skip, .. } => {
            let mut suites = Suite::value_variants().to_vec();
            suites.retain(|suite| !skip.contains(suite));
            checks::test(shell, &suites)
        }
        Task::Test { suites, .. } if suites.is_empty() => checks::test(shell, &[Suite::Rust]),
        Task::Test { suites, .. } => checks::test(shell, &suites),
        Task::Lint => checks::lint(shell),
        Task::Fuzz { parsers, seconds } => fuzz::run(shell, &parsers, seconds),
        Task::Train { arguments } => trainer::run(shell, &arguments),
        Task::BenchTrainer { data } => trainer::bench(shell, data),
        Task::Android { group } => package::android::package(shell, group),
        Task::Ios { release_url } => package::ios::package(shell, release_url),
        Task::Static => {
            package::edge::build_static_binary(shell).map(|path| println!("{}", path.display()))
        }
        Task::Size => package::edge::check_library_size(shell),
        Task::Phone(arguments) => phones::adb::bench(shell, arguments),
        Task::Compare { reports, output } => phones::compare::write_page(&reports, &output),
        Task::Bench(arguments) => bench::run_comparisons(shell, arguments),
        Task::Samples => samples::write_samples(shell),
    }
}
