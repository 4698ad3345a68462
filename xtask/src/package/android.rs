//! The AAR and the sample app.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use super::{VERSION, get_linker_variable, prepare_native_build};
use crate::{bindings, setup};

pub const MIN_API: u32 = 23;
const PAGE_BYTES: u64 = 16_384;
/// Each ABI's Android name, Rust target and clang target.
pub const ABIS: [(&str, &str, &str); 3] = [
    ("arm64-v8a", "aarch64-linux-android", "aarch64-linux-android"),
    ("armeabi-v7a", "armv7-linux-androideabi", "armv7a-linux-androideabi"),
    ("x86_64", "x86_64-linux-android", "x86_64-linux-android"),
];

pub fn package(shell: &Shell, group: Option<String>) -> Result<()> {
    let read_directory_variable =
        |name: &str| shell.var_os(name).map(PathBuf::from).filter(|path| path.is_dir());
    let sdk = read_directory_variable("ANDROID_HOME")
        .or_else(|| read_directory_variable("ANDROID_SDK_ROOT"));
    let newest_ndk = || shell.read_dir(sdk.as_ref()?.join("ndk")).ok()?.pop();
    let ndk = read_directory_variable("ANDROID_NDK_HOME").or_else(newest_ndk);
    setup::require_tools(&[
        (sdk.is_some(), "the Android SDK: set ANDROID_HOME"),
        (
            ndk.is_some(),
            "the Android NDK, r27 or later: run `sdkmanager --install 'ndk;28.2.13676358'`, or set ANDROID_NDK_HOME",
        ),
        (setup::is_on_path("gradle"), "Gradle 8.13 or later, on the PATH"),
    ])?;
    let hosts = shell.read_dir(ndk.unwrap_or_default().join("toolchains/llvm/prebuilt"));
    let tools = hosts
        .ok()
        .and_then(|mut hosts| hosts.pop())
        .context("expected a toolchain in the NDK's toolchains/llvm/prebuilt; got none")?
        .join("bin");

    bindings::generate(shell)?;
    for (abi, target, clang_target) in ABIS {
        let (build, library) = prepare_native_build(shell, target, "mobile", "cdylib")?;
        let clang = tools.join(format!("{clang_target}{MIN_API}-clang"));
        with_c_toolchain(build, target, &clang, &tools.join("llvm-ar")).run()?;
        check_alignment(shell, &tools.join("llvm-readelf"), &library)?;
        shell.copy_file(
            library,
            shell.create_dir(format!("android/tunewhen/generated/jniLibs/{abi}"))?,
        )?;
    }
    let group = group.map(|group| format!("-Pgroup={group}"));
    let tasks = [":tunewhen:publishReleasePublicationToDistRepository", ":sample:assembleRelease"];
    cmd!(shell, "gradle --project-dir android -Pversion={VERSION} {group...} {tasks...}").run()?;
    shell.copy_file(
        "android/sample/build/outputs/apk/release/sample-release.apk",
        "dist/tunewhen-sample.apk",
    )?;
    println!("dist/maven\ndist/tunewhen-sample.apk");
    Ok(())
}

pub fn with_c_toolchain<'a>(
    build: Cmd<'a>,
    target: &str,
    clang: &Path,
    archiver: &Path,
) -> Cmd<'a> {
    build
        .env(format!("CC_{target}"), clang)
        .env(format!("AR_{target}"), archiver)
        .env(get_linker_variable(target), clang)
}

pub fn check_alignment(shell: &Shell, readelf: &Path, library: &Path) -> Result<()> {
    let headers = cmd!(shell, "{readelf} --program-headers --wide {library}").read()?;
    let segments = headers.lines().filter(|line| line.trim_start().starts_with("LOAD"));
    let parse_alignment =
        |line: &str| u64::from_str_radix(line.rsplit_once("0x")?.1.trim(), 16).ok();
    let min_alignment = segments.map(parse_alignment).min().flatten();
    ensure!(
        min_alignment >= Some(PAGE_BYTES),
        "the LOAD segments of {} must be aligned to at least {PAGE_BYTES} bytes; got {min_alignment:?}",
        library.display()
    );
    Ok(())
}
