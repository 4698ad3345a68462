//! The `playlist` command.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use tunewhen::Library;
use tunewhen::library::TrackId;
use tunewhen::playlist::{Length, Pick, Query, to_m3u8};

use crate::options::{LibraryOptions, resolve_track};
use crate::output::{OutputFile, OverwriteOptions, Permissions};
use crate::picks::{print_picks, print_shortfall_note};
use crate::playlist_file::{append_signature, is_own_playlist};
use crate::query::{LengthOptions, QueryOptions};
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    query: QueryOptions,
    #[command(flatten)]
    length: LengthOptions,
    /// The first track of a playlist that leads to the track of --to
    #[arg(long, value_name = "TRACK", requires = "to")]
    from: Option<PathBuf>,
    /// The last track of a playlist that starts with the track of --from
    #[arg(long, value_name = "TRACK", requires = "from")]
    to: Option<PathBuf>,
    /// Also write the playlist to this M3U8 file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteOptions,
    /// Sort by score, with no variety rules
    #[arg(long)]
    ranked: bool,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let library = arguments.common.open_library()?;
    let resolve_end = |end: &Option<PathBuf>| {
        end.as_ref().map(|track| resolve_track(&library, track)).transpose()
    };
    let query = Query {
        length: arguments.length.get_length(),
        path: resolve_end(&arguments.from)?.zip(resolve_end(&arguments.to)?),
        ranked: arguments.ranked,
        ..arguments.query.to_query(&library)?
    };
    let playlist = library.playlist(&query)?;
    if playlist.tracks_in_other_space > 0 {
        let count = playlist.tracks_in_other_space;
        let message = format!(
            "{count} tracks were excluded: they were analysed by a model with another embedding space; \
             scan them with this model, or use the other one"
        );
        text::print_diagnostic("warning", &message);
    }
    if let Some(path) = &arguments.output {
        save_playlist(arguments, &library, path, &query.words, &playlist.picks)?;
    }
    print_picks(&playlist.picks, 1, arguments.common.is_json())?;
    if playlist.is_short {
        print_shortfall_note(&library, playlist.picks.len())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn save_playlist(
    arguments: &Arguments,
    library: &Library,
    path: &Path,
    words: &str,
    picks: &[Pick],
) -> Result<()> {
    // Users capitalise the titles of their own playlists, but seldom the words of a query.
    let is_query = |title: &str| {
        let query = Query { words: title.into(), length: Length::Tracks(0), ..Query::default() };
        title == words || !title.contains(char::is_uppercase) && library.playlist(&query).is_ok()
    };
    let is_app_id = |id: &str| matches!(library.track(&TrackId::App(id.into())), Ok(Some(_)));
    let file = OutputFile {
        path,
        contents: &append_signature(&to_m3u8(words, picks)).into_bytes(),
        is_empty: picks.is_empty(),
        permissions: Permissions::Default,
        is_own_output: &|file| is_own_playlist(file, is_query, is_app_id),
    };
    file.save(&arguments.overwrite, &arguments.common.get_library_path()?)
}
