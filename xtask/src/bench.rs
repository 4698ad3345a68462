//! Builds and installs the programs that `benches/compare` measures, and runs it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::{Cmd, Shell, cmd};

use crate::bindings::Fixtures;
use crate::bindings::kotlin::Kotlin;
use crate::bindings::swift::Swift;
use crate::package::edge;
use crate::setup::{self, ARM_SYSROOT};
use crate::{ffmpeg, trainer};

const ONNX_RUNTIME: &str = "onnxruntime==1.32.0";
const PEERS: [&str; 7] = [
    ONNX_RUNTIME,
    "ai-edge-litert==2.5.1",
    "librosa",
    "matplotlib",
    "onnx",
    "safetensors",
    "tensorflow-cpu==2.22.1",
];
/// The build dependencies of bliss-audio's ffmpeg backend.
const FFMPEG_LIBRARIES: [(&str, &str); 4] = [
    ("/usr/share/doc/libavdevice-dev", "libavdevice-dev"),
    ("/usr/share/doc/libavfilter-dev", "libavfilter-dev"),
    ("/usr/share/doc/libclang-dev", "libclang-dev"),
    ("pkg-config", "pkg-config"),
];

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Section {
    Tracks,
    Lengths,
    Runtimes,
    Arm,
    Library,
    Personal,
    Storage,
    Interfaces,
    Trainer,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all]
    sections: Vec<Section>,
    /// Real music, with tracks of at least 210 s. The sections tracks, lengths and arm need it
    #[arg(long, value_name = "DIR")]
    music: Option<PathBuf>,
    /// The trainer's data directory [default: one in the cache]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

/// Programs and files, keyed by the names that `benches/compare` looks up.
struct BenchmarkTools<'a> {
    shell: &'a Shell,
    scratch: PathBuf,
    commands: BTreeMap<String, Vec<String>>,
}

pub fn run_comparisons(
    shell: &Shell,
    Arguments { sections, music, data }: Arguments,
) -> Result<()> {
    use Section::*;
    let sections = if sections.is_empty() { Section::value_variants() } else { &sections };
    let is_any_selected =
        |candidates: &[Section]| candidates.iter().any(|section| sections.contains(section));
    let mut tools = BenchmarkTools::new(shell)?;
    if is_any_selected(&[Tracks, Lengths, Arm]) {
        tools.add(
            "music",
            [std::path::absolute(
                music.context("`--music` is required by the sections tracks, lengths and arm")?,
            )?],
        );
    }
    setup::ensure_program(shell, "time")?;
    let python = setup::ensure_python_environment(shell, "peers", &PEERS)?;
    cmd!(shell, "cargo build --locked --release -p tunewhen-cli -p tunewhen-benches").run()?;
    for program in ["tunewhen", "workload"] {
        tools.add(program, [setup::get_target_directory(shell).join("release").join(program)]);
    }
    if is_any_selected(&[Tracks, Runtimes, Arm, Trainer]) {
        tools.add_trainer(&trainer::resolve_data_directory(data)?)?;
    }
    if is_any_selected(&[Tracks]) {
        tools.add_bliss()?;
    }
    if is_any_selected(&[Arm]) {
        setup::ensure_programs(shell, &[("llvm-mca-19", "llvm-19")])?;
        tools.add_emulator(Some(&tools.install_arm_onnx_runtime(&python)?))?;
    }
    if is_any_selected(&[Interfaces]) {
        let fixtures = Fixtures::new(shell, "mobile")?;
        tools.add("inputs", [&fixtures.inputs]);
        tools.add_command("Kotlin", Kotlin::new(shell)?.bench(&fixtures)?);
        tools.add_command("Swift", Swift::new(shell)?.bench(&fixtures)?);
    }
    tools.run(&python, sections.iter().map(|section| format!("{section:?}").to_lowercase()))
}

pub fn check_instructions(shell: &Shell) -> Result<()> {
    let mut tools = BenchmarkTools::new(shell)?;
    tools.add_emulator(None)?;
    tools.run("python3".as_ref(), ["budget".into()])
}

impl<'a> BenchmarkTools<'a> {
    fn new(shell: &'a Shell) -> Result<Self> {
        ffmpeg::ensure_available(shell)?;
        Ok(Self {
            shell,
            scratch: setup::create_empty_directory(shell, "bench")?,
            commands: BTreeMap::new(),
        })
    }

    fn add(&mut self, name: &str, arguments: impl IntoIterator<Item: AsRef<OsStr>>) {
        let arguments =
            arguments.into_iter().map(|argument| argument.as_ref().display().to_string());
        self.commands.entry(name.into()).or_default().extend(arguments);
    }

    fn add_command(&mut self, name: &str, command: Cmd) {
        let command = Command::from(command);
        self.add(name, ["env"]);
        for (key, value) in command.get_envs() {
            self.add(name, value.map(|value| format!("{}={}", key.display(), value.display())));
        }
        self.add(name, [command.get_program()].into_iter().chain(command.get_args()));
    }

    fn add_trainer(&mut self, data: &Path) -> Result<()> {
        let trainer = trainer::build(self.shell, "release")?;
        for (variant, option) in [("pruned", None), ("published", Some("--unpruned"))] {
            let file = self.scratch.join(variant).with_extension("onnx");
            cmd!(self.shell, "{trainer} onnx --data {data} {option...} -o {file}").run()?;
            self.add(variant, [file]);
        }
        self.add("trainer", [trainer]);
        self.add("reference", [data.join("musicnn.safetensors")]);
        Ok(())
    }

    /// bliss-audio is GPL, so it stays a separate program: its own example, from the registry.
    fn add_bliss(&mut self) -> Result<()> {
        setup::ensure_programs(self.shell, &FFMPEG_LIBRARIES)?;
        for (name, features) in [("bliss-symphonia", "symphonia-all"), ("bliss-ffmpeg", "ffmpeg")] {
            let root = setup::get_cache_directory()?.join(name);
            cmd!(self.shell, "cargo install bliss-audio@0.13.0 --example analyze --root {root}")
                .args(["--no-default-features", "--features", features])
                .run()?;
            self.add(name, [root.join("bin/analyze")]);
        }
        Ok(())
    }

    /// Returns the shared library from the official aarch64 wheel.
    fn install_arm_onnx_runtime(&self, python: &Path) -> Result<PathBuf> {
        let runtime = format!("{ARM_SYSROOT}/lib/libstdc++.so.6");
        setup::ensure_programs(self.shell, &[(&runtime, "libstdc++6-arm64-cross")])?;
        let directory = self.scratch.join("onnx-runtime");
        cmd!(
            self.shell,
            "{python} -m pip install --quiet --no-deps --target {directory} {ONNX_RUNTIME}"
        )
        .args(["--only-binary=:all:", "--platform=manylinux_2_28_aarch64"])
        .run()?;
        let file = ONNX_RUNTIME.replace("onnxruntime==", "libonnxruntime.so.");
        Ok(directory.join("onnxruntime/capi").join(file))
    }

    /// The workload is built with the profile that apps ship.
    fn add_emulator(&mut self, onnx_runtime: Option<&Path>) -> Result<()> {
        let (shell, target) = (self.shell, setup::get_target_directory(self.shell));
        cmd!(shell, "cargo build --locked --release -p tunewhen-counter").run()?;
        self.add("arm-workload", [edge::build_mobile_profile(shell)?.join("workload")]);
        let (qemu, plugin) = (setup::ensure_qemu(shell)?, target.join("release"));
        let emulator =
            cmd!(shell, "{qemu} -L {ARM_SYSROOT} -plugin {plugin}/libtunewhen_counter.so");
        self.add_command("emulator", emulator.envs(onnx_runtime.map(|it| ("ORT_DYLIB_PATH", it))));
        Ok(())
    }

    fn run(self, python: &Path, sections: impl IntoIterator<Item = String>) -> Result<()> {
        let (commands, scratch) = (serde_json::to_string(&self.commands)?, self.scratch);
        cmd!(self.shell, "{python} benches/compare/main.py {scratch} {sections...}")
            .stdin(commands)
            .run()?;
        Ok(self.shell.remove_path(scratch)?)
    }
}
