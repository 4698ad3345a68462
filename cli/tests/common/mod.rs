#![allow(dead_code, reason = "each test binary uses a subset")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tunewhen_tests::{FixtureDirectory, get_sample_path};

pub fn create_command(arguments: &str, paths: &[&Path]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tunewhen"));
    command.args(arguments.split_whitespace()).args(paths);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn run_command(arguments: &str, paths: &[&Path]) -> Output {
    create_command(arguments, paths).output().unwrap()
}

pub fn decode_utf8(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

pub fn parse_records(output: &Output) -> Vec<Value> {
    decode_utf8(&output.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn get_score(record: &Value, kind: &str, label: &str) -> f64 {
    record[kind][label].as_f64().unwrap_or_else(|| panic!("no {label} in {record}"))
}

/// A working directory for commands, with `music/floor.mp3` and `music/lullaby.mp3`.
pub struct LibraryFixture {
    pub directory: FixtureDirectory,
}

impl LibraryFixture {
    pub fn new() -> Self {
        let directory = FixtureDirectory::default();
        for name in ["floor", "lullaby"] {
            directory.write(&format!("music/{name}.mp3"), fs::read(get_sample_path(name)).unwrap());
        }
        Self { directory }
    }

    pub fn create_command(&self, arguments: &str) -> Command {
        let mut command = create_command(&format!("{arguments} --library library.db"), &[]);
        command.current_dir(self.directory.get_path(""));
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        self.create_command(arguments).output().unwrap()
    }

    pub fn run_json(&self, arguments: &str) -> Vec<Value> {
        let output = self.run(&format!("{arguments} --json"));
        assert!(output.status.success(), "{arguments}: {output:?}");
        parse_records(&output)
    }

    pub fn list_track_names(&self, arguments: &str) -> Vec<String> {
        let get_file_stem = |record: &Value| {
            Path::new(record["path"].as_str().unwrap()).file_stem().unwrap().display().to_string()
        };
        self.run_json(arguments).iter().map(get_file_stem).collect()
    }
}
