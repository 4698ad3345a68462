use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;
use tunewhen::personal::{ContextSummary, Profile, ProfileSummary};

use crate::learn::print_acknowledgement;
use crate::options::LibraryOptions;
use crate::output::{OutputFile, OverwriteOptions, Permissions};
use crate::text::escape_controls;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    common: LibraryOptions,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Summarise the stored data
    Show,
    /// List the named users
    Users,
    /// Write plays, lessons, ratings and playlists as JSON, to a file or standard output
    Export {
        file: Option<PathBuf>,
        #[command(flatten)]
        overwrite: OverwriteOptions,
    },
    /// Add an exported profile to this library, from a file or standard input
    Restore { file: Option<PathBuf> },
    /// Erase this user's plays, lessons, ratings and playlists, leaving no trace
    Erase {
        /// Erase the scanned tracks and every other user too
        #[arg(long)]
        all: bool,
    },
}

pub fn run(Arguments { action, common }: &Arguments) -> Result<ExitCode> {
    let library = common.open_library()?;
    let get_file_path =
        |file: &Option<PathBuf>| file.clone().filter(|path| path.as_os_str() != "-");
    let print_success =
        |message: &str| print_acknowledgement(common, &json!({"status": "ok"}), message);
    match action {
        Action::Show if common.is_json() => crate::json::print_record(&library.profile_summary()?)?,
        Action::Show => write_summary(
            &mut io::stdout(),
            &common.get_library_path()?,
            &library.profile_summary()?,
        )?,
        Action::Users => {
            for name in library.list_users()? {
                print_acknowledgement(common, &json!({"user": name}), &name)?;
            }
        }
        Action::Export { file, overwrite } => {
            let profile = library.export_profile()?;
            let Some(path) = get_file_path(file) else {
                return Ok(crate::json::print_record(&profile).map(|()| ExitCode::SUCCESS)?);
            };
            let output = OutputFile {
                path: &path,
                contents: &serde_json::to_vec(&profile)?,
                is_empty: profile.is_empty(),
                permissions: Permissions::OwnerOnly,
                is_own_output: &|file| Profile::from_json(file).is_ok(),
            };
            output.save(overwrite, &common.get_library_path()?)?;
            print_success(&format!("exported to {}", path.display()))?;
        }
        Action::Restore { file } => {
            let reader: Box<dyn Read> = match get_file_path(file) {
                Some(path) => {
                    Box::new(File::open(&path).with_context(|| path.display().to_string())?)
                }
                None => Box::new(io::stdin()),
            };
            library.restore_profile(&Profile::from_json(reader)?)?;
            print_success("restored")?;
        }
        Action::Erase { all } => {
            library.erase_profile(*all)?;
            print_success(if *all {
                "erased everything"
            } else {
                "erased all plays, lessons, ratings and playlists"
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn write_summary(out: &mut impl Write, path: &Path, summary: &ProfileSummary) -> io::Result<()> {
    let ProfileSummary {
        tracks, missing_tracks, unreadable_files, plays, skips, playlists, ..
    } = summary;
    writeln!(
        out,
        "All of this is in {}, and nowhere else.\n",
        escape_controls(&path.display().to_string())
    )?;
    writeln!(
        out,
        "Tracks: {tracks}, and {missing_tracks} missing and {unreadable_files} unreadable. Their paths, tags and sound are kept."
    )?;
    writeln!(
        out,
        "Plays: {plays}, and {skips} skips, with their times. They shape your playlists, mixes and `suggest`."
    )?;
    writeln!(out, "Ratings, favourites and bans: {}.", summary.ratings)?;
    if summary.has_own_embedding {
        writeln!(out, "An app has set an embedding of your taste.")?;
    }
    writeln!(out, "Playlists: {}. {}", playlists.len(), escape_controls(&playlists.join(", ")))?;
    if !summary.contexts.is_empty() {
        writeln!(
            out,
            "\n{:<16}{:>8}{:>12}{:>14}{:>8}{:>9}",
            "tracks for", "taught", "taught not", "in playlists", "played", "skipped"
        )?;
    }
    summary.contexts.iter().try_for_each(
        |ContextSummary { name, taught, taught_not, in_playlists, played, skipped, .. }| {
            writeln!(
                out,
                "{:<16}{taught:>8}{taught_not:>12}{in_playlists:>14}{played:>8}{skipped:>9}",
                escape_controls(name)
            )
        },
    )
}
