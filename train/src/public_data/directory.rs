use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::sets::{EMOTIFY, Source};
use crate::io::files::list_files;
use crate::musicnn::{Checkpoint, Variant};

const DUMP_SCRIPT: &str = include_str!("../../scripts/dump_musicnn.py");
const DUMP_REQUIREMENTS: &str = include_str!("../../scripts/requirements.txt");

/// The directory that the public data sets are downloaded to.
#[derive(clap::Args)]
pub struct DataDirectory {
    /// Where the data sets are kept. Missing ones are downloaded, with git, pip and apt-get
    #[arg(long = "data", value_name = "DIR")]
    root: PathBuf,
}

impl DataDirectory {
    #[cfg(feature = "torch")]
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root }
    }

    /// The source's directory, downloaded if it is not there yet.
    pub(crate) fn fetch_source(&self, source: &Source) -> Result<PathBuf> {
        let &Source { name, repository, commit, directory, files } = source;
        let checkout = self.root.join(name);
        if !checkout.exists() {
            let partial = self.create_temporary_directory()?;
            let (shell, url) = (Shell::new()?, format!("https://github.com/{repository}"));
            shell.change_dir(partial.path());
            let paths = files.iter().map(|file| format!("{directory}/{file}"));
            let download = || {
                cmd!(shell, "git init --quiet").run()?;
                cmd!(shell, "git remote add origin {url}").run()?;
                cmd!(shell, "git fetch --depth 1 --filter=blob:none origin {commit}").run()?;
                cmd!(shell, "git checkout --quiet {commit} -- {paths...}").run()
            };
            download().with_context(|| format!("downloading {url} to {}", checkout.display()))?;
            fs::rename(partial.path(), &checkout)?;
        }
        Ok(checkout.join(directory))
    }

    /// The files of a Debian package, which is downloaded if need be, and not installed.
    pub(crate) fn fetch_debian_package(&self, package: &str) -> Result<PathBuf> {
        let directory = self.root.join(package);
        if !directory.exists() {
            let (temporary_directory, shell) = (self.create_temporary_directory()?, Shell::new()?);
            shell.change_dir(temporary_directory.path());
            let describe_manual_step =
                || format!("unpack Debian's package {package} in {}", directory.display());
            cmd!(shell, "apt-get download {package}").run().with_context(describe_manual_step)?;
            let archive = shell.read_dir(".")?;
            cmd!(shell, "dpkg-deb --extract {archive...} files").run()?;
            fs::rename(temporary_directory.path().join("files"), &directory)?;
        }
        Ok(directory)
    }

    pub(crate) fn list_emotify_clips(&self) -> Result<Vec<PathBuf>> {
        list_files(&self.fetch_source(&EMOTIFY)?, &["mp3"])
    }

    pub(crate) fn load_msd_checkpoint(&self) -> Result<Checkpoint> {
        let clips: Vec<PathBuf> = self.list_emotify_clips()?.into_iter().step_by(50).collect();
        Checkpoint::read(&self.fetch_musicnn_dump(Variant::Msd, &clips)?)
    }

    /// musicnn's variables, and its own graph's outputs on a window of each of `clips`.
    pub(crate) fn fetch_musicnn_dump(
        &self,
        variant: Variant,
        clips: &[PathBuf],
    ) -> Result<PathBuf> {
        let (name, variant) = match variant {
            Variant::Msd => ("musicnn.safetensors", "MSD"),
            #[cfg(feature = "torch")]
            Variant::Mtt => ("musicnn-mtt.safetensors", "MTT"),
        };
        let dump = self.root.join(name);
        if !dump.exists() {
            let clips = clips.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
            let (temporary_directory, shell) = (self.create_temporary_directory()?, Shell::new()?);
            shell.change_dir(temporary_directory.path());
            shell.write_file("dump.py", DUMP_SCRIPT)?;
            shell.write_file("requirements.txt", DUMP_REQUIREMENTS)?;
            let python = temporary_directory.path().join("venv/bin/python");
            cmd!(shell, "python3 -m venv venv").run()?;
            cmd!(shell, "{python} -m pip install --quiet -r requirements.txt").run()?;
            // Only its data files are needed, and its dependencies no longer install.
            cmd!(shell, "{python} -m pip install --quiet --no-deps musicnn==0.1.0").run()?;
            cmd!(shell, "{python} dump.py {variant} dump.safetensors {clips...}").quiet().run()?;
            fs::rename(temporary_directory.path().join("dump.safetensors"), &dump)?;
        }
        Ok(dump)
    }

    /// Results are renamed out of it when complete, so an interrupted run leaves no partial output.
    fn create_temporary_directory(&self) -> Result<tempfile::TempDir> {
        fs::create_dir_all(&self.root)?;
        Ok(tempfile::tempdir_in(std::path::absolute(&self.root)?)?)
    }
}
