//! Sets up libtorch, and builds, runs and checks the trainer with it.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::setup;

/// The release that `tch` is generated for. PyPI's build runs on the CPU, and on CUDA if there is any.
const TORCH: &str = "torch==2.11.0";
const CHECKS: [&str; 6] =
    [TORCH, "implicit==0.7.3", "numpy", "onnxruntime", "safetensors", "scikit-learn"];

/// A cargo command for the trainer. `LIBTORCH` can name a libtorch 2.11 that is installed already.
pub fn create_cargo_command<'a>(shell: &'a Shell, action: &str) -> Result<Cmd<'a>> {
    setup::ensure_program(shell, "g++")?;
    let libtorch = match shell.var_os("LIBTORCH") {
        Some(directory) => directory,
        None => {
            let python = setup::ensure_python_environment(shell, "torch", &[TORCH])?;
            let find = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])";
            cmd!(shell, "{python} -c {find}").read()?.into()
        }
    };
    Ok(cmd!(shell, "cargo {action} --locked -p tunewhen-train --features torch")
        .env("LIBTORCH", libtorch))
}

pub fn build(shell: &Shell, profile: &str) -> Result<PathBuf> {
    create_cargo_command(shell, "build")?.args(["--profile", profile]).run()?;
    Ok(get_binary_path(shell, profile))
}

fn get_binary_path(shell: &Shell, profile: &str) -> PathBuf {
    setup::get_profile_directory(shell, None, profile).join("tunewhen-train")
}

/// Runs in the caller's working directory, and exits with the trainer's status.
pub fn run(shell: &Shell, arguments: &[OsString]) -> Result<()> {
    let status = std::process::Command::new(build(shell, "release")?).args(arguments).status()?;
    std::process::exit(status.code().unwrap_or(1))
}

pub fn test(shell: &Shell) -> Result<()> {
    create_cargo_command(shell, "test")?.run()?;
    // The integration tests have built it.
    let (trainer, python) =
        (get_binary_path(shell, "dev"), setup::ensure_python_environment(shell, "torch", &CHECKS)?);
    let directory = setup::create_empty_directory(shell, "quick-start")?;
    cmd!(shell, "{trainer} quick-start {directory}").run()?;
    cmd!(shell, "{python} train/checks/exports.py {directory}/config.run").run()?;
    cmd!(shell, "{python} train/checks/metrics.py {trainer}").run()?;
    Ok(cmd!(shell, "{python} train/checks/networks.py {trainer}").run()?)
}

pub fn resolve_data_directory(data_option: Option<PathBuf>) -> Result<PathBuf> {
    data_option.map_or_else(
        || Ok(setup::get_cache_directory()?.join("data")),
        |data| Ok(std::path::absolute(data)?),
    )
}

pub fn bench(shell: &Shell, data: Option<PathBuf>) -> Result<()> {
    let (trainer, python) =
        (build(shell, "release")?, setup::ensure_python_environment(shell, "torch", &CHECKS)?);
    let data = resolve_data_directory(data)?;
    cmd!(shell, "{python} train/checks/networks.py {trainer} --time").run()?;
    Ok(cmd!(shell, "{python} train/checks/als.py {trainer} {data}").run()?)
}
