//! The `similar` command.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use crate::options::LibraryOptions;
use crate::{json, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// List artists that sound like this one; with --album, the album's artist
    #[arg(long, value_name = "NAME", required_unless_present = "album")]
    artist: Option<String>,
    /// List albums that sound like this one
    #[arg(long, value_name = "TITLE")]
    album: Option<String>,
    /// The largest number of results
    #[arg(short = 'n', value_name = "N", default_value_t = 10)]
    count: usize,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run(Arguments { artist, album, count, common }: &Arguments) -> Result<ExitCode> {
    let (library, artist) = (common.open_library()?, artist.as_deref());
    if let Some(album) = album {
        for it in library.similar_albums(album, artist, *count)? {
            let names: Vec<&str> =
                it.artist.iter().chain([&it.album]).map(String::as_str).collect();
            print_result(common, &it, it.score, &names.join(" - "))?;
        }
    } else {
        for it in library.similar_artists(artist.unwrap_or_default(), *count)? {
            print_result(common, &it, it.score, &it.artist)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_result(
    common: &LibraryOptions,
    record: &impl Serialize,
    score: f32,
    name: &str,
) -> io::Result<()> {
    if common.is_json() {
        return json::print_record(record);
    }
    writeln!(io::stdout(), "{score:.2}  {}", text::escape_controls(name))
}
