//! Provides ffmpeg, which generates the test inputs, without root privileges.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::setup;

/// Debian's alternatives system and RPATHs find libraries in these subdirectories.
const LIBRARY_SUBDIRECTORIES: [&str; 4] = ["", "blas", "lapack", "pulseaudio"];

/// Makes `ffmpeg` available to the commands of `shell`. On Debian its package also brings the ALSA
/// library that the tests of `listen` load.
pub fn ensure_available(shell: &Shell) -> Result<()> {
    if setup::read_stdout(cmd!(shell, "ffmpeg -version")).is_some() {
        return Ok(());
    } else if setup::is_on_path("brew") {
        return Ok(cmd!(shell, "brew install ffmpeg").run()?);
    }
    ensure!(
        setup::is_on_path("apt-get"),
        "ffmpeg is not on PATH: install it with your package manager"
    );
    let root = setup::get_cache_directory()?.join("ffmpeg");
    if !root.exists() {
        extract_debian_packages(shell, &root)?;
    }
    let multiarch = format!("{}-linux-gnu", env::consts::ARCH);
    let library_directories = ["usr/lib", "lib"].map(|prefix| {
        LIBRARY_SUBDIRECTORIES.map(|name| root.join(prefix).join(&multiarch).join(name))
    });
    append_search_paths(shell, "LD_LIBRARY_PATH", library_directories.concat())?;
    append_search_paths(shell, "PATH", vec![root.join("usr/bin")])
}

/// Downloads ffmpeg and those of its dependencies that the system lacks, and unpacks them in `root`.
fn extract_debian_packages(shell: &Shell, root: &Path) -> Result<()> {
    let staging = root.with_extension("partial");
    shell.remove_path(&staging)?;
    shell.create_dir(staging.join("lists/partial"))?;
    shell.create_dir(staging.join("archives/partial"))?;
    let apt_get = || {
        cmd!(shell, "apt-get -qq -o Dir::State::Lists={staging}/lists -o Dir::Cache={staging}")
            .args(["-o", "Debug::NoLocking=1"])
    };
    apt_get().arg("update").run()?;
    apt_get().args(["install", "--download-only", "--no-install-recommends", "ffmpeg"]).run()?;
    for package in shell.read_dir(staging.join("archives"))? {
        if package.extension().is_some_and(|extension| extension == "deb") {
            cmd!(shell, "dpkg-deb --extract {package} {staging}/root").quiet().run()?;
        }
    }
    std::fs::rename(staging.join("root"), root)?;
    Ok(shell.remove_path(staging)?)
}

fn append_search_paths(shell: &Shell, variable: &str, directories: Vec<PathBuf>) -> Result<()> {
    let current = shell.var_os(variable);
    let paths = current.iter().flat_map(env::split_paths).chain(directories);
    shell.set_var(variable, env::join_paths(paths)?);
    Ok(())
}
