use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use tunewhen::import::ImportReport;

use crate::options::LibraryOptions;
use crate::text::{self, escape_controls};

/// Text output lists at most this many unmatched entries per file. JSON lists them all.
const MAX_UNMATCHED_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// M3U, PLS or XSPF playlists; Last.fm CSV, ListenBrainz or Spotify JSON, or .scrobbler.log
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let library = arguments.common.open_library()?;
    let (importer, mut any_failed) = (library.importer()?, false);
    for file in &arguments.files {
        let (path, result) = (file.display().to_string(), importer.import_path(file));
        if let Err(error) = &result {
            text::print_diagnostic("error", &format!("{path}: {error}"));
            any_failed = true;
        }
        match (result, arguments.common.is_json()) {
            (Ok(report), true) => {
                let mut record = serde_json::to_value(report)?;
                (record["path"], record["status"]) = (json!(path), json!("ok"));
                crate::json::print_record(&record)?;
            }
            (Ok(report), false) => write_report(&mut io::stdout(), &path, &report)?,
            (Err(error), true) => crate::json::print_record(&crate::json::Record::from_track(
                &path,
                &Err(error),
                false,
            ))?,
            (Err(_), false) => {}
        }
    }
    Ok(crate::get_exit_code(any_failed))
}

fn write_report(out: &mut impl Write, path: &str, report: &ImportReport) -> io::Result<()> {
    let ImportReport { matched, new_plays, unmatched, .. } = report;
    let summary = match (&report.title, report.contexts.join(", ")) {
        (None, _) => format!("{matched} plays matched, {new_plays} of them new"),
        (Some(title), contexts) if contexts.is_empty() => {
            format!("{matched} tracks matched; \"{title}\" names no context")
        }
        (Some(title), contexts) => format!("{matched} tracks matched; \"{title}\" is {contexts}"),
    };
    writeln!(out, "{}", escape_controls(&format!("{path}: {summary}")))?;
    for entry in unmatched.iter().take(MAX_UNMATCHED_SHOWN) {
        writeln!(out, "  not in the library: {}", escape_controls(entry))?;
    }
    if unmatched.len() > MAX_UNMATCHED_SHOWN {
        writeln!(out, "  and {} more, which --json lists", unmatched.len() - MAX_UNMATCHED_SHOWN)?;
    }
    Ok(())
}
