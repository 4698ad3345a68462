//! Writes output files atomically, and only over tunewhen's own earlier output.

use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct OverwriteOptions {
    /// Replace the output file even if tunewhen did not write it, or the result is empty
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Permissions {
    OwnerOnly,
    /// Those of the replaced file, or else the default for a new one.
    Default,
}

pub struct OutputFile<'a> {
    pub path: &'a Path,
    pub contents: &'a [u8],
    /// True if `contents` has no track or history.
    pub is_empty: bool,
    pub permissions: Permissions,
    /// Returns whether an existing file is an earlier output of the same command.
    pub is_own_output: &'a dyn Fn(File) -> bool,
}

impl OutputFile<'_> {
    /// Never replaces the library or its journal.
    pub fn save(&self, overwrite: &OverwriteOptions, library_path: &Path) -> Result<()> {
        self.write(overwrite.force, library_path).with_context(|| self.path.display().to_string())
    }

    fn write(&self, force: bool, library_path: &Path) -> Result<()> {
        let real_path = self.path.canonicalize().or_else(|_| std::path::absolute(self.path))?;
        let library_path = library_path.canonicalize()?.into_os_string();
        let suffix =
            real_path.as_os_str().as_encoded_bytes().strip_prefix(library_path.as_encoded_bytes());
        ensure!(
            !matches!(suffix, Some(b"" | b"-wal" | b"-shm")),
            "the output path is the library or its journal; choose another path"
        );
        let existing = self.path.metadata().ok();
        match &existing {
            // Such as `/dev/stdout`.
            Some(metadata) if !metadata.is_file() => {
                return Ok(fs::write(self.path, self.contents)?);
            }
            // An empty file, as `mktemp` creates, is safe to replace.
            Some(metadata) if metadata.len() > 0 && !force => {
                ensure!(
                    (self.is_own_output)(File::open(self.path)?),
                    "the file exists and is not this command's unedited output; choose another path, or add --force"
                );
                ensure!(
                    !self.is_empty,
                    "the result is empty, so the file was kept; --force replaces it"
                );
            }
            _ => {}
        }
        self.replace_atomically(&real_path, existing)
    }

    fn replace_atomically(&self, path: &Path, existing: Option<Metadata>) -> Result<()> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        if self.permissions == Permissions::Default {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        }
        let mut file = builder
            .tempfile_in(path.parent().context("the output path must have a parent directory")?)?;
        if let (Permissions::Default, Some(existing)) = (self.permissions, &existing) {
            file.as_file().set_permissions(existing.permissions())?;
        }
        file.write_all(self.contents)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}
