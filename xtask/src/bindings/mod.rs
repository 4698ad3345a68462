//! Generates the bindings, and tests and times them on this machine.

pub mod kotlin;
mod snippets;
pub mod swift;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::{samples, setup};

/// Writes the generated Kotlin and Swift into their packages, and returns the C header's directory.
pub fn generate(shell: &Shell) -> Result<PathBuf> {
    // Matches the tests' build, because cargo recompiles dependencies for each new feature set.
    // Selecting one test enables the features that the dev-dependencies require.
    let targets = "--workspace --exclude tunewhen-train --lib --bins --test bundle".split(' ');
    cmd!(shell, "cargo build --locked {targets...}").run()?;
    let (build_directory, output) = (
        setup::get_target_directory(shell).join("debug"),
        setup::create_empty_directory(shell, "bindings")?,
    );
    let library = build_directory.join(format!("{DLL_PREFIX}tunewhen_ffi{DLL_SUFFIX}"));
    cmd!(shell, "{build_directory}/tunewhen-bindgen generate {library}")
        .args("--language kotlin --language swift --no-format --out-dir".split(' '))
        .arg(&output)
        .run()?;
    for (file, directory) in [
        ("tunewhen/tunewhen.kt", "android/tunewhen/generated/kotlin"),
        ("Tunewhen.swift", "ios/Sources/Tunewhen/Generated"),
        ("TunewhenFFI.h", "ios/Linux"),
    ] {
        shell.copy_file(output.join(file), shell.create_dir(directory)?)?;
    }
    Ok(output)
}

/// The binaries and input files for the tests and benchmarks of both languages.
pub struct Fixtures {
    /// The directory of the shared library.
    library_directory: PathBuf,
    cli_path: PathBuf,
    pub inputs: PathBuf,
}

impl Fixtures {
    /// `profile` is the one that the shared library is built in.
    pub fn new(shell: &Shell, profile: &str) -> Result<Self> {
        generate(shell)?;
        if profile != "debug" {
            cmd!(shell, "cargo build --locked -p tunewhen-ffi --profile {profile}").run()?;
        }
        let (target, inputs) =
            (setup::get_target_directory(shell), setup::create_empty_directory(shell, "inputs")?);
        shell.copy_file(samples::create_long_track(shell)?, inputs.join("long.mp3"))?;
        cmd!(shell, "cp -R samples {inputs}/music").run()?;
        shell.copy_file("models/open.twb", &inputs)?;
        let _directory_guard = shell.push_dir(&inputs);
        for options in [
            "-t 60 -ar 48000 -f s16le long.pcm",
            "-t 60 -ar 48000 long.wav",
            "-t 4 short.mp3",
            "-t 9 cut.m4a",
        ] {
            cmd!(shell, "ffmpeg -nostdin -v error -i long.mp3").args(options.split(' ')).run()?;
        }
        // Truncation removes the index, which is at the end of the file.
        shell.write_file("cut.m4a", &shell.read_binary_file("cut.m4a")?[..20_000])?;
        Ok(Self {
            library_directory: target.join(profile),
            cli_path: target.join("debug/tunewhen"),
            inputs,
        })
    }

    fn configure_environment<'a>(&self, command: Cmd<'a>) -> Cmd<'a> {
        command
            .env("LD_LIBRARY_PATH", &self.library_directory)
            .env("LIBRARY_PATH", &self.library_directory)
            .env("TUNEWHEN_CLI", &self.cli_path)
            .env("TUNEWHEN_INPUTS", &self.inputs)
    }
}
