//! The `tunewhen` command.

mod bench;
mod import;
mod json;
mod learn;
mod listen;
mod mixes;
mod options;
mod output;
mod picks;
mod playlist;
mod playlist_file;
mod profile;
mod query;
mod radio;
mod scan;
mod similar;
mod suggest;
mod tag;
mod text;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;

const USAGE_ERROR_STATUS: u8 = 2;

/// Says when one would play a track, with its moods and tags. Nothing leaves this device.
#[derive(Parser)]
#[command(name = "tunewhen", version)]
enum Command {
    /// Tag files, directories or standard input
    Tag(tag::Arguments),
    /// Tag live audio from the microphone
    Listen(listen::Arguments),
    /// Time each stage on this device
    Bench(bench::Arguments),
    /// Update the library from music directories
    Scan(scan::Arguments),
    /// Learn from playlists and listening histories
    Import(import::Arguments),
    /// Record a play
    Played(learn::PlayedArguments),
    /// Rate, favourite or ban tracks
    Rate(learn::RateArguments),
    /// Label tracks as examples of a new or existing context
    Teach(learn::TeachArguments),
    /// Make a playlist for contexts, moods, tags or seed tracks
    Playlist(playlist::Arguments),
    /// Print tracks one by one, reading played, skipped, favourite or ban after each
    Radio(radio::Arguments),
    /// Make named mixes that suit this library and user
    Mixes(mixes::Arguments),
    /// List artists or albums that sound like a given one
    Similar(similar::Arguments),
    /// Describe and extend a playlist, or suggest contexts for the current time
    Suggest(suggest::Arguments),
    /// Show, export, restore or erase the user profile
    Profile(profile::Arguments),
}

fn main() -> ExitCode {
    // Panics are reported as errors. A decoder's panic is an error of the file being decoded.
    if std::env::var_os("RUST_BACKTRACE").is_none_or(|level| level == "0") {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let command = Command::parse_from(query::escape_negated_words(std::env::args_os()));
    let result =
        tunewhen::contain_panic(|| Ok(run(command))).unwrap_or_else(|panic| Err(panic.into()));
    result.unwrap_or_else(|error| {
        // A reader such as `head` closed the pipe, which is not a failure.
        if error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        text::print_diagnostic("error", &format!("{error:#}"));
        match error.downcast_ref() {
            Some(tunewhen::Error::InvalidArgument(_)) => USAGE_ERROR_STATUS.into(),
            _ => ExitCode::FAILURE,
        }
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Tag(arguments) => tag::run(&arguments),
        Command::Listen(arguments) => listen::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Scan(arguments) => scan::run(&arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::Played(arguments) => learn::run_played(&arguments),
        Command::Teach(arguments) => learn::run_teach(&arguments),
        Command::Playlist(arguments) => playlist::run(&arguments),
        Command::Rate(arguments) => learn::run_rate(&arguments),
        Command::Radio(arguments) => radio::run(&arguments),
        Command::Mixes(arguments) => mixes::run(&arguments),
        Command::Similar(arguments) => similar::run(&arguments),
        Command::Suggest(arguments) => suggest::run(&arguments),
        Command::Profile(arguments) => profile::run(&arguments),
    }
}

/// Returns the exit code of a command that processes several inputs.
fn get_exit_code(any_failed: bool) -> ExitCode {
    if any_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
