//! Builds the bindings' library for the phones' targets as far as Debian's clang allows.
//!
//! With no C library to compile against, SQLite is left out, and Android's libraries are linked
//! against empty ones. That shows that all the Rust and assembly builds, and how it is aligned.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use super::android::{ABIS, MIN_API, check_alignment, with_c_toolchain};
use super::{ios, prepare_native_build};
use crate::setup;

const APPLE_TARGET: &str = "aarch64-apple-ios";
const SYSTEM_SQLITE: &str = "LIBSQLITE3_SYS_USE_PKG_CONFIG";
const LLVM: [(&str, &str); 3] = [("clang", "clang"), ("ld.lld", "lld"), ("llvm-ar", "llvm")];

/// Lints for macOS, which covers the ARM kernels and the command line's capture through cpal.
pub fn lint(shell: &Shell) -> Result<()> {
    let target = "aarch64-apple-darwin";
    setup::ensure_programs(shell, &LLVM)?;
    let _target = setup::configure_rust_target(shell, target)?;
    let _no_bundled_sqlite = shell.push_env(SYSTEM_SQLITE, "1");
    let packages = "-p tunewhen -p tunewhen-cli -p tunewhen-ffi".split(' ');
    let clippy =
        cmd!(shell, "cargo clippy --locked {packages...} --target {target} -- -D warnings");
    Ok(with_c_toolchain(clippy, target, "clang".as_ref(), "llvm-ar".as_ref())
        .envs(ios::DEPLOYMENT)
        .env("SDKROOT", "/")
        .run()?)
}

pub fn build(shell: &Shell) -> Result<()> {
    setup::ensure_programs(shell, &LLVM)?;
    let (clang, archiver) = (Path::new("clang"), Path::new("llvm-ar"));
    let stub_directory = setup::create_empty_directory(shell, "empty-libraries")?;
    for name in ["c", "dl", "log", "m", "sqlite3", "unwind"] {
        cmd!(shell, "{archiver} rc {stub_directory}/lib{name}.a").quiet().run()?;
    }
    let _no_bundled_sqlite = shell.push_env(SYSTEM_SQLITE, "1");
    // The libraries are never run, so optimising them would only take time.
    let _unoptimised = shell.push_env("CARGO_PROFILE_DEV_OPT_LEVEL", "0");
    for (_, target, clang_target) in ABIS {
        let (build, library) = prepare_native_build(shell, target, "dev", "cdylib")?;
        // The flag that the NDK's clang wrapper passes.
        let target_flag = format!("--target={clang_target}{MIN_API}");
        let (link, build) = (
            format!("-Clink-args={target_flag} -fuse-ld=lld -nostdlib"),
            build.env(format!("CFLAGS_{target}"), &target_flag),
        );
        with_c_toolchain(build, target, clang, archiver)
            .args(["--", &link, "-L"])
            .arg(&stub_directory)
            .run()?;
        check_alignment(shell, Path::new("llvm-readelf"), &library)?;
    }
    let (build, library) = prepare_native_build(shell, APPLE_TARGET, "dev", "staticlib")?;
    with_c_toolchain(build, APPLE_TARGET, clang, archiver)
        .envs(ios::DEPLOYMENT)
        .env("SDKROOT", stub_directory)
        .run()?;
    ios::copy_with_prefixed_symbols(shell, "llvm-nm", &library).map(drop)
}
