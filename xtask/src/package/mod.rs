//! Release packaging for Android, Apple platforms and edge devices.

pub mod android;
pub mod edge;
pub mod install;
pub mod ios;
pub mod without_sdks;

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::setup;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Returns the command that builds the bindings' library for `target`, and the output path. `kind`
/// is a crate type.
fn prepare_native_build<'a>(
    shell: &'a Shell,
    target: &str,
    profile: &str,
    kind: &str,
) -> Result<(Cmd<'a>, PathBuf)> {
    let variables = setup::ensure_rust_target(shell, target)?;
    // The variables can change the target directory, and so the output path.
    let _scope: Vec<_> =
        variables.iter().map(|(name, value)| shell.push_env(name, value)).collect();
    let build = cmd!(
        shell,
        "cargo rustc --locked -p tunewhen-ffi --target {target} --profile {profile} --crate-type {kind}"
    )
    .envs(variables);
    let file = if kind == "staticlib" { "libtunewhen_ffi.a" } else { "libtunewhen_ffi.so" };
    Ok((build, setup::get_profile_directory(shell, Some(target), profile).join(file)))
}

/// The variable in which cargo looks for a target's linker.
pub fn get_linker_variable(target: &str) -> String {
    format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"))
}
