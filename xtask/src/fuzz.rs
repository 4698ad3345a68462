//! Runs libFuzzer on the parsers that this project wrote.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{ffmpeg, setup};

pub const PARSERS: [&str; 7] =
    ["bundle", "playlist", "history", "cue", "profile", "audio", "excerpts"];

pub fn run(shell: &Shell, parsers: &[String], seconds: u32) -> Result<()> {
    ffmpeg::ensure_available(shell)?;
    setup::ensure_program(shell, "g++")?;
    // With the tests' packages and profile, it shares their dependencies and checks for overflow.
    let packages = "--workspace --exclude tunewhen-train --features tunewhen-tests/fuzz".split(' ');
    let cargo_output = cmd!(shell, "cargo test --locked {packages...} --test fuzz --no-run --message-format json-render-diagnostics")
        .env("RUSTC_WORKSPACE_WRAPPER", shell.current_dir().join("tests/fuzz/instrument"))
        .read()?;
    let mut messages = cargo_output
        .lines()
        .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    let fuzzer = messages.find_map(|message| Some(message["executable"].as_str()?.to_owned()));
    let fuzzer = fuzzer
        .context("expected an `executable` in cargo's messages for the `fuzz` test; got none")?;
    for parser in parsers {
        let directory = setup::get_target_directory(shell).join("fuzz").join(parser);
        let (corpus, seconds) = (shell.create_dir(directory.join("corpus"))?, seconds.to_string());
        cmd!(
            shell,
            "{fuzzer} -max_total_time={seconds} -timeout=10 -artifact_prefix={directory}/ {corpus}"
        )
        .env("PARSER", parser)
        .run()?;
    }
    Ok(())
}
