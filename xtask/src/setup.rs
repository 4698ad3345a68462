//! Installs missing tools. Anything that is not a system package goes in the user's cache.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, PushEnv, Shell, cmd};

use crate::package::get_linker_variable;

pub const ARM_TARGET: &str = "aarch64-unknown-linux-gnu";
pub const ARM_SYSROOT: &str = "/usr/aarch64-linux-gnu";

pub fn get_cache_directory() -> Result<PathBuf> {
    let base = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let base = base.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(base
        .context("cannot locate the cache directory: expected XDG_CACHE_HOME or HOME to be set")?
        .join("tunewhen"))
}

pub fn get_target_directory(shell: &Shell) -> PathBuf {
    shell.current_dir().join(shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Where cargo writes the artifacts of `profile`. A `target` of `None` is the host.
pub fn get_profile_directory(shell: &Shell, target: Option<&str>, profile: &str) -> PathBuf {
    let name = if profile == "dev" { "debug" } else { profile };
    get_target_directory(shell).join(target.unwrap_or_default()).join(name)
}

/// Creates an empty working directory for one task, deleting any previous contents.
pub fn create_empty_directory(shell: &Shell, name: &str) -> Result<PathBuf> {
    let directory = get_target_directory(shell).join("xtask").join(name);
    shell.remove_path(&directory)?;
    Ok(shell.create_dir(directory)?)
}

/// Checks tools that cannot be installed unattended. The error lists all that are missing.
pub fn require_tools(tools: &[(bool, &str)]) -> Result<()> {
    let missing = tools.iter().filter(|(is_installed, _)| !is_installed);
    let missing: String = missing.map(|(_, name)| format!("\n  - {name}")).collect();
    ensure!(missing.is_empty(), "required tools are missing:{missing}");
    Ok(())
}

pub fn read_stdout(command: Cmd) -> Option<String> {
    command.quiet().ignore_stderr().read().ok()
}

/// An absolute `program` is checked directly.
pub fn is_on_path(program: &str) -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(program).exists())
}

pub fn create_root_command(shell: &Shell) -> Cmd<'_> {
    let is_root = read_stdout(cmd!(shell, "id -u")).as_deref() == Some("0");
    shell.cmd(if is_root { "env" } else { "sudo" })
}

fn apt_install(shell: &Shell, packages: &[&str]) -> Result<()> {
    ensure!(
        is_on_path("apt-get"),
        "apt-get is not on PATH: install your system's equivalent of {}",
        packages.join(", ")
    );
    let apt =
        || create_root_command(shell).args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    apt().arg("update").run()?;
    Ok(apt().args(["install", "-y", "--no-install-recommends"]).args(packages).run()?)
}

/// Installs a program from the Debian package of the same name, if it is missing.
pub fn ensure_program(shell: &Shell, name: &str) -> Result<()> {
    ensure_programs(shell, &[(name, name)])
}

/// Installs what is missing of `required`: pairs of a program or file and its Debian package.
pub fn ensure_programs(shell: &Shell, required: &[(&str, &str)]) -> Result<()> {
    let missing = required.iter().filter(|(file, _)| !is_on_path(file));
    let packages: Vec<&str> = missing.map(|&(_, package)| package).collect();
    if packages.is_empty() { Ok(()) } else { apt_install(shell, &packages) }
}

/// Returns the prefix of an environment that has `packages` from conda-forge.
pub fn ensure_conda_environment(shell: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = get_cache_directory()?.join(name);
    let (stamp_file, specification) = (prefix.join("requested"), packages.join(" "));
    if shell.read_file(&stamp_file).ok().as_ref() != Some(&specification) {
        ensure!(
            is_on_path("micromamba"),
            "micromamba is not on PATH: it is required to install {specification} from conda-forge"
        );
        shell.remove_path(&prefix)?;
        cmd!(shell, "micromamba create -q -y -p {prefix} -c conda-forge {packages...}").run()?;
        shell.write_file(stamp_file, specification)?;
    }
    Ok(prefix)
}

/// Environment variables that stay set until this value is dropped.
pub type ScopedEnvironment<'a> = Vec<PushEnv<'a>>;

/// Provides the standard library for `target`. If rustup has no prebuilt one, the returned
/// environment variables make cargo build it from source.
pub fn ensure_rust_target(shell: &Shell, target: &str) -> Result<Vec<(&'static str, OsString)>> {
    let library_directory = cmd!(shell, "rustc --print target-libdir --target {target}").read()?;
    if Path::new(&library_directory).exists() {
        return Ok(Vec::new());
    }
    let available_targets = cmd!(shell, "rustup target list --quiet").read()?;
    if available_targets.lines().any(|available| available == target) {
        cmd!(shell, "rustup target add {target}").run()?;
        return Ok(Vec::new());
    }
    cmd!(shell, "rustup --quiet component add rust-src").run()?;
    // Build scripts run again when RUSTC_BOOTSTRAP changes, which would invalidate the host build.
    let separate_directory = get_target_directory(shell).join("build-std");
    Ok(vec![
        ("CARGO_TARGET_DIR", separate_directory.into()),
        ("RUSTC_BOOTSTRAP", "1".into()),
        ("CARGO_UNSTABLE_BUILD_STD", "std".into()),
    ])
}

/// Cargo can compile for `target` until the result is dropped.
pub fn configure_rust_target<'a>(shell: &'a Shell, target: &str) -> Result<ScopedEnvironment<'a>> {
    let variables = ensure_rust_target(shell, target)?;
    Ok(variables.into_iter().map(|(name, value)| shell.push_env(name, value)).collect())
}

/// Cargo can build and link for [`ARM_TARGET`] until the result is dropped.
pub fn configure_arm_toolchain(shell: &Shell) -> Result<ScopedEnvironment<'_>> {
    configure_cross_toolchain(shell, ARM_TARGET, "aarch64-linux-gnu", "arm64")
}

/// `triple` and `architecture` are GCC's and Debian's names for `target`.
pub fn configure_cross_toolchain<'a>(
    shell: &'a Shell,
    target: &str,
    triple: &str,
    architecture: &str,
) -> Result<ScopedEnvironment<'a>> {
    let (linker, libc) = (format!("{triple}-gcc"), format!("/usr/{triple}/lib/libc.so"));
    if !(cfg!(target_os = "linux") && target.starts_with(env::consts::ARCH)) {
        let packages = [format!("gcc-{triple}"), format!("libc6-dev-{architecture}-cross")];
        ensure_programs(shell, &[(&linker, &packages[0]), (&libc, &packages[1])])?;
    }
    let mut environment = configure_rust_target(shell, target)?;
    environment.push(shell.push_env(get_linker_variable(target), linker));
    Ok(environment)
}

/// Debian 12's QEMU has no Cortex-A55, and `benches/counter` targets this version's plugin API.
pub fn ensure_qemu(shell: &Shell) -> Result<PathBuf> {
    Ok(ensure_conda_environment(shell, "qemu", &["qemu-execve-aarch64=10.2.2"])?
        .join("bin/qemu-execve-aarch64"))
}

/// Returns the interpreter of a virtual environment that has `packages`.
pub fn ensure_python_environment(shell: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let directory = get_cache_directory()?.join(name);
    let python = directory.join("bin/python");
    if read_stdout(cmd!(shell, "{python} -m pip --version")).is_none() {
        if read_stdout(cmd!(shell, "python3 -m ensurepip --version")).is_none() {
            apt_install(shell, &["python3-venv"])?;
        }
        cmd!(shell, "python3 -m venv --clear {directory}").run()?;
    }
    cmd!(
        shell,
        "{python} -m pip install --quiet --no-cache-dir --disable-pip-version-check {packages...}"
    )
    .run()?;
    Ok(python)
}
