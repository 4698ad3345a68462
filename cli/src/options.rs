//! The options that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use tunewhen::library::{Track, TrackId};
use tunewhen::{Bundle, Kernel, Library, Tagger};

#[derive(clap::Args)]
pub struct CommonOptions {
    /// Use this bundle instead of the built-in model
    #[arg(long, value_name = "FILE", global = true)]
    pub model: Option<PathBuf>,
    /// Print one JSON object per line
    #[arg(long, global = true)]
    pub json: bool,
}

impl CommonOptions {
    fn load_bundle(&self) -> Result<Bundle> {
        match &self.model {
            Some(path) => Bundle::open(path).with_context(|| path.display().to_string()),
            None => Ok(Bundle::embedded()?),
        }
    }

    pub fn create_tagger(&self) -> Result<Tagger> {
        Ok(Tagger::with_bundle(self.load_bundle()?, Kernel::best())?)
    }
}

#[derive(clap::Args)]
pub struct LibraryOptions {
    /// The library database [default: tunewhen/library.db in the user's data directory]
    #[arg(long, value_name = "FILE", global = true)]
    library: Option<PathBuf>,
    /// One of several users who share the library's tracks
    #[arg(long, value_name = "NAME", global = true, value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,
    #[command(flatten)]
    pub base: CommonOptions,
}

impl LibraryOptions {
    pub fn is_json(&self) -> bool {
        self.base.json
    }

    pub fn get_library_path(&self) -> Result<PathBuf> {
        let default = || Some(dirs::data_local_dir()?.join("tunewhen/library.db"));
        self.library
            .clone()
            .or_else(default)
            .context("cannot determine the user's data directory; pass --library FILE")
    }

    pub fn open_library(&self) -> Result<Library> {
        self.open_library_with(self.base.create_tagger()?)
    }

    pub fn open_library_with(&self, tagger: Tagger) -> Result<Library> {
        let path = self.get_library_path()?;
        let library = Library::open(&path, tagger).with_context(|| path.display().to_string())?;
        Ok(library.for_user(self.user.as_deref().unwrap_or_default())?)
    }
}

#[derive(clap::Args)]
pub struct ThreadOptions {
    /// The number of files to analyse in parallel [default: one per core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl ThreadOptions {
    pub fn get_count(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, Into::into)
    }
}

/// A `TRACK` argument is a path, unless only an app's id of the library matches it.
pub fn resolve_track(library: &Library, argument: &Path) -> Result<TrackId> {
    let (path, app_id) =
        (TrackId::Path(argument.into()), TrackId::App(argument.display().to_string()));
    let is_app_id = library.track(&path)?.is_none() && library.track(&app_id)?.is_some();
    Ok(if is_app_id { app_id } else { path })
}

/// As [`resolve_track`], but adds an unknown or unanalysed file so that it can have a history.
pub fn resolve_or_add_track(library: &Library, argument: &Path) -> Result<TrackId> {
    let id = resolve_track(library, argument)?;
    let is_usable =
        |track: Track| !argument.is_file() || track.embedding.is_some() && !track.missing;
    if library.track(&id)?.is_some_and(is_usable) {
        return Ok(id);
    }
    library.add_path_for_history(argument).with_context(|| argument.display().to_string())?;
    Ok(TrackId::Path(argument.into()))
}
