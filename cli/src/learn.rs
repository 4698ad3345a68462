//! The `played`, `rate` and `teach` commands.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};
use tunewhen::Library;
use tunewhen::import::parse_time;
use tunewhen::library::TrackId;
use tunewhen::personal::{Play, Rating};

use crate::options::{LibraryOptions, resolve_or_add_track};
use crate::text;

#[derive(clap::Args)]
pub struct PlayedArguments {
    /// A path or an app's track id
    track: PathBuf,
    /// The context that the track was played in
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// Record a skip
    #[arg(long)]
    skipped: bool,
    /// The time of the play, as in "2024-01-31 18:05" [default: now]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    at: Option<SystemTime>,
    #[command(flatten)]
    common: LibraryOptions,
}

#[derive(clap::Args)]
pub struct RateArguments {
    /// 1 to 5, favourite, ban or clear
    value: String,
    #[arg(value_name = "TRACK", required = true)]
    tracks: Vec<PathBuf>,
    #[command(flatten)]
    common: LibraryOptions,
}

#[derive(clap::Args)]
pub struct TeachArguments {
    /// A context name. An unknown name creates a context
    name: String,
    #[arg(value_name = "TRACK", required_unless_present = "undo")]
    tracks: Vec<PathBuf>,
    /// Record the tracks as negative examples
    #[arg(long)]
    not: bool,
    /// Remove the lessons on these tracks, or all of this context's if no track is given
    #[arg(long, conflicts_with = "not")]
    undo: bool,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run_played(arguments: &PlayedArguments) -> Result<ExitCode> {
    let &PlayedArguments { ref track, ref context, skipped, at, ref common } = arguments;
    let library = common.open_library()?;
    let play =
        Play { at: at.unwrap_or_else(SystemTime::now), context: context.as_deref(), skipped };
    library.record_play(&resolve_or_add_track(&library, track)?, play)?;
    let path = track.display().to_string();
    let message = format!("recorded a {} of {path}", if skipped { "skip" } else { "play" });
    print_acknowledgement(common, &json!({"path": path, "status": "ok"}), &message)?;
    Ok(ExitCode::SUCCESS)
}

pub fn run_rate(RateArguments { value, tracks, common }: &RateArguments) -> Result<ExitCode> {
    let rating = (!value.eq_ignore_ascii_case("clear")).then(|| value.parse()).transpose()?;
    let library = common.open_library()?;
    let ids = resolve_tracks(&library, tracks);
    library.rate(&ids, rating)?;
    let (value, count) = (rating.map_or("clear", Rating::as_str), ids.len());
    let message = format!("{value}: {count} {}", if count == 1 { "track" } else { "tracks" });
    print_acknowledgement(common, &json!({"rating": value, "rated": count}), &message)?;
    Ok(crate::get_exit_code(count < tracks.len()))
}

pub fn run_teach(arguments: &TeachArguments) -> Result<ExitCode> {
    let (library, name) = (arguments.common.open_library()?, &arguments.name);
    let tracks = resolve_tracks(&library, &arguments.tracks);
    let any_failed = tracks.len() < arguments.tracks.len();
    // `undo_lessons` with an empty `tracks` would remove every lesson of the context.
    if any_failed && tracks.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    let (action, count) = if arguments.undo {
        ("undone", library.undo_lessons(name, &tracks)?)
    } else {
        library.teach(name, &tracks, !arguments.not)?;
        ("learnt", tracks.len())
    };
    let message =
        format!("{name}: {count} {} {action}", if count == 1 { "lesson" } else { "lessons" });
    print_acknowledgement(&arguments.common, &json!({"context": name, action: count}), &message)?;
    Ok(crate::get_exit_code(any_failed))
}

/// Reports each argument that cannot be resolved, and leaves it out.
fn resolve_tracks(library: &Library, arguments: &[PathBuf]) -> Vec<TrackId> {
    let print_error =
        |error: &anyhow::Error| text::print_diagnostic("error", &format!("{error:#}"));
    let resolved = arguments.iter().map(|track| resolve_or_add_track(library, track));
    resolved.filter_map(|track| track.inspect_err(print_error).ok()).collect()
}

pub fn print_acknowledgement(
    common: &LibraryOptions,
    record: &Value,
    message: &str,
) -> io::Result<()> {
    if common.is_json() {
        return crate::json::print_record(record);
    }
    writeln!(io::stdout(), "{}", text::escape_controls(message))
}
