//! Builds for aarch64 Linux.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::setup::{self, ARM_TARGET};

const MAX_LIBRARY_BYTES: u64 = 8_000_000;

/// Links the command line statically, so that it runs on any 64-bit Raspberry Pi or under adb.
pub fn build_static_binary(shell: &Shell) -> Result<PathBuf> {
    let _toolchain = setup::configure_arm_toolchain(shell)?;
    let build = "--locked --release -p tunewhen-cli --bin tunewhen".split(' ');
    cmd!(shell, "cargo rustc {build...} --target {ARM_TARGET} -- -C target-feature=+crt-static")
        .run()?;
    let output = shell.create_dir("dist")?.join("tunewhen-aarch64");
    shell.copy_file(
        setup::get_profile_directory(shell, Some(ARM_TARGET), "release").join("tunewhen"),
        &output,
    )?;
    Ok(output)
}

/// Builds the bindings' library and the benchmark workload in the profile that apps ship, and
/// returns their directory. One cargo invocation lets them share their dependencies.
pub fn build_mobile_profile(shell: &Shell) -> Result<PathBuf> {
    let _toolchain = setup::configure_arm_toolchain(shell)?;
    let packages = "-p tunewhen-ffi -p tunewhen-benches".split(' ');
    cmd!(shell, "cargo build --locked {packages...} --profile mobile --target {ARM_TARGET}")
        .run()?;
    Ok(setup::get_profile_directory(shell, Some(ARM_TARGET), "mobile"))
}

/// Measures a Linux build, which needs no NDK and otherwise matches the Android build.
pub fn check_library_size(shell: &Shell) -> Result<()> {
    let library = build_mobile_profile(shell)?.join("libtunewhen_ffi.so");
    let bytes = library.metadata()?.len();
    println!("{}, stripped, with both models and SQLite, in bytes:\n{bytes}", library.display());
    ensure!(
        bytes <= MAX_LIBRARY_BYTES,
        "the library must be at most {MAX_LIBRARY_BYTES} bytes; got {bytes}"
    );
    Ok(())
}
