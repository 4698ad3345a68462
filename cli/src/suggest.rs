use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tunewhen::import::parse_time;
use tunewhen::{Library, Scores};

use crate::options::LibraryOptions;
use crate::picks::{TrackRecord, print_picks};
use crate::{json, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// An M3U, PLS or XSPF file. Without one, suggests contexts for the current time
    playlist: Option<PathBuf>,
    /// Suggest contexts for this time instead
    #[arg(long, value_name = "TIME", value_parser = parse_time, conflicts_with = "playlist")]
    at: Option<SystemTime>,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (library, as_json) = (arguments.common.open_library()?, arguments.common.is_json());
    match &arguments.playlist {
        Some(path) => print_playlist_suggestion(&library, path, as_json)
            .with_context(|| path.display().to_string())?,
        None => {
            print_time_suggestion(&library, arguments.at.unwrap_or_else(SystemTime::now), as_json)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_time_suggestion(library: &Library, time: SystemTime, as_json: bool) -> Result<()> {
    let (contexts, mut out) = (library.suggest_at(time)?, io::stdout());
    match &contexts {
        Some(contexts) if as_json => {
            json::print_record(&std::collections::BTreeMap::from([("contexts", contexts)]))?
        }
        None if as_json => json::print_record(&serde_json::json!({"contexts": {}}))?,
        Some(contexts) => text::write_contexts(&mut out, contexts)?,
        None => {
            writeln!(out, "Too few plays around this time to say. `played` and `import` add them.")?
        }
    }
    Ok(())
}

fn print_playlist_suggestion(library: &Library, path: &Path, as_json: bool) -> Result<()> {
    #[derive(Serialize)]
    struct Record<'a> {
        title: &'a str,
        contexts: &'a Scores,
        misfits: Vec<TrackRecord<'a>>,
        additions: Vec<TrackRecord<'a>>,
        unmatched: &'a [String],
    }
    let (tracks, unmatched) = library.importer()?.read_playlist(path)?;
    ensure!(
        !tracks.is_empty(),
        "no playlist entry is in the library ({} unmatched); run `tunewhen scan DIR` on their directory first",
        unmatched.len()
    );
    let suggestion = library.suggest_for(&tracks)?;
    if as_json {
        return Ok(json::print_record(&Record {
            title: &suggestion.title,
            contexts: &suggestion.contexts,
            misfits: suggestion.misfits.iter().map(TrackRecord::from_track).collect(),
            additions: suggestion.additions.iter().map(TrackRecord::from_pick).collect(),
            unmatched: &unmatched,
        })?);
    }
    let mut out = io::stdout();
    writeln!(out, "{}", text::escape_controls(&suggestion.title))?;
    text::write_contexts(&mut out, &suggestion.contexts)?;
    suggestion
        .misfits
        .iter()
        .try_for_each(|track| writeln!(out, "Does not fit: {}", text::format_track_name(track)))?;
    unmatched.iter().try_for_each(|entry| {
        writeln!(out, "Not in the library: {}", text::escape_controls(entry))
    })?;
    if !suggestion.additions.is_empty() {
        writeln!(out, "To add:")?;
    }
    Ok(print_picks(&suggestion.additions, 1, false)?)
}
