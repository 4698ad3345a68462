//! The `mixes` command.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use tunewhen::import::parse_time;
use tunewhen::playlist::{Mix, MixOptions};

use crate::options::LibraryOptions;
use crate::picks::{TrackRecord, print_picks, print_shortfall_note};
use crate::query::LengthOptions;
use crate::{json, text};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    length: LengthOptions,
    /// The random seed, for reproducible mixes
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The time that the mixes are for [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    at: Option<SystemTime>,
    #[command(flatten)]
    common: LibraryOptions,
}

#[derive(Serialize)]
struct MixRecord<'a> {
    name: &'a str,
    words: &'a str,
    like: Vec<String>,
    tracks: Vec<TrackRecord<'a>>,
}

pub fn run(&Arguments { ref length, seed, at, ref common }: &Arguments) -> Result<ExitCode> {
    let library = common.open_library()?;
    let options = MixOptions { length: length.get_length(), seed, at, ..MixOptions::default() };
    let mixes = library.mixes(&options)?;
    for Mix { name, query, picks, .. } in &mixes {
        if common.is_json() {
            json::print_record(&MixRecord {
                name,
                words: &query.words,
                like: query.like.iter().map(ToString::to_string).collect(),
                tracks: picks.iter().map(TrackRecord::from_pick).collect(),
            })?;
        } else {
            writeln!(io::stdout(), "{}", text::escape_controls(name))?;
            print_picks(picks, 1, false)?;
            writeln!(io::stdout())?;
        }
    }
    if mixes.is_empty() {
        print_shortfall_note(&library, 0)?;
    }
    Ok(ExitCode::SUCCESS)
}
