//! The XCFramework, the Swift package and the sample app.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::prepare_native_build;
use crate::{bindings, setup};

const FRAMEWORK: &str = "TunewhenFFI.xcframework";
const SLICES: [(&str, &[&str]); 3] = [
    ("ios", &["aarch64-apple-ios"]),
    ("simulator", &["aarch64-apple-ios-sim", "x86_64-apple-ios"]),
    ("macos", &["aarch64-apple-darwin", "x86_64-apple-darwin"]),
];
/// As `ios/Package.swift` declares them.
pub const DEPLOYMENT: [(&str, &str); 2] =
    [("IPHONEOS_DEPLOYMENT_TARGET", "16.0"), ("MACOSX_DEPLOYMENT_TARGET", "13.0")];

pub fn package(shell: &Shell, release_url: Option<String>) -> Result<()> {
    let sdk = cmd!(shell, "xcrun --sdk iphoneos --show-sdk-path");
    setup::require_tools(&[
        (
            setup::read_stdout(sdk).is_some(),
            "Xcode 16 or later (xcodebuild and the iOS SDK), which needs macOS",
        ),
        (
            setup::is_on_path("xcodegen"),
            "XcodeGen, for the sample app: run `brew install xcodegen`",
        ),
    ])?;
    let generated = bindings::generate(shell)?;
    let work_directory = setup::create_empty_directory(shell, "xcframework")?;
    // A separate directory avoids a conflict with another XCFramework's module map.
    let headers = work_directory.join("headers");
    let module_directory = shell.create_dir(headers.join("TunewhenFFI"))?;
    shell.copy_file(generated.join("TunewhenFFI.h"), &module_directory)?;
    shell.write_file(
        module_directory.join("module.modulemap"),
        "module TunewhenFFI {\n    header \"TunewhenFFI.h\"\n    export *\n}\n",
    )?;

    let mut create = cmd!(shell, "xcodebuild -create-xcframework -output ios/{FRAMEWORK}");
    for (slice, targets) in SLICES {
        let build = |target: &&str| -> Result<PathBuf> {
            let (build, library) = prepare_native_build(shell, target, "mobile", "staticlib")?;
            build.envs(DEPLOYMENT).run()?;
            copy_with_prefixed_symbols(shell, "nm", &library)
        };
        let libraries = targets.iter().map(build).collect::<Result<Vec<_>>>()?;
        let universal_library =
            shell.create_dir(work_directory.join(slice))?.join("libtunewhen_ffi.a");
        cmd!(shell, "lipo -create {libraries...} -output {universal_library}").run()?;
        create = create.arg("-library").arg(universal_library).arg("-headers").arg(&headers);
    }
    shell.remove_path(format!("ios/{FRAMEWORK}"))?;
    create.run()?;

    cmd!(shell, "swift build --package-path ios --scratch-path {work_directory}/macos-build")
        .run()?;
    cmd!(shell, "xcodegen generate --spec ios/Sample/project.yml").run()?;
    for destination in ["generic/platform=iOS Simulator", "generic/platform=iOS"] {
        cmd!(shell, "xcodebuild -quiet -project ios/Sample/Sample.xcodeproj -scheme Sample")
            .args(["-destination", destination, "CODE_SIGNING_ALLOWED=NO", "build"])
            .run()?;
    }
    release_url.map_or(Ok(()), |url| write_release(shell, &url))
}

/// A static library shares one symbol namespace with its app. In this copy, the bundled SQLite
/// cannot override the system's for the app's own calls, and Rust's runtime cannot conflict with
/// another library's.
pub fn copy_with_prefixed_symbols(shell: &Shell, nm: &str, library: &Path) -> Result<PathBuf> {
    let list_conflicting_symbols = |library: &Path| -> Result<BTreeSet<String>> {
        // Apple's nm reports an error for bitcode from a newer LLVM, but lists the other symbols.
        let names = cmd!(shell, "{nm} -g -j {library}").ignore_status().ignore_stderr().read()?;
        let is_conflicting =
            |name: &&str| name.starts_with("_sqlite3") || *name == "_rust_eh_personality";
        Ok(names.lines().filter(is_conflicting).map(String::from).collect())
    };
    let (names, copy) = (library.with_extension("names"), library.with_extension("private.a"));
    let renames: String = list_conflicting_symbols(library)?
        .iter()
        .map(|name| format!("{name} _tunewhen{name}\n"))
        .collect();
    ensure!(
        renames.contains("_sqlite3_open_v2"),
        "expected {nm} to list _sqlite3_open_v2 in {}",
        library.display()
    );
    shell.write_file(&names, renames)?;
    let rust_libraries = cmd!(shell, "rustc --print target-libdir").read()?;
    cmd!(shell, "{rust_libraries}/../bin/rust-objcopy --redefine-syms {names} {library} {copy}")
        .run()?;
    let remaining = list_conflicting_symbols(&copy)?;
    ensure!(
        remaining.is_empty(),
        "{} must have no conflicting symbols; got {remaining:?}",
        copy.display()
    );
    Ok(copy)
}

/// Writes the zipped framework, and a package whose binary target is that zip once it is at `url`.
fn write_release(shell: &Shell, url: &str) -> Result<()> {
    let (zip, package) = (format!("dist/{FRAMEWORK}.zip"), "dist/swift-package");
    shell.remove_path(&zip)?;
    shell.remove_path(package)?;
    shell.create_dir(package)?;
    cmd!(shell, "ditto -c -k --keepParent ios/{FRAMEWORK} {zip}").run()?;
    let checksum = cmd!(shell, "swift package compute-checksum {zip}").read()?;
    let manifest = with_remote_target(&shell.read_file("ios/Package.swift")?, url, &checksum)?;
    shell.write_file(format!("{package}/Package.swift"), manifest)?;
    cmd!(shell, "cp -R ios/Sources LICENSE-APACHE LICENSE-MIT {package}").run()?;
    println!("{zip}\n{package}");
    Ok(())
}

fn with_remote_target(manifest: &str, url: &str, checksum: &str) -> Result<String> {
    let local = format!("path: {FRAMEWORK:?}");
    ensure!(manifest.contains(&local), "Package.swift must have a binary target with `{local}`");
    let url = format!("{}/{FRAMEWORK}.zip", url.trim_end_matches('/'));
    Ok(manifest.replace(&local, &format!("url: {url:?}, checksum: {checksum:?}")))
}

#[test]
fn released_manifest_names_the_zip_and_its_checksum() {
    let manifest = with_remote_target(
        include_str!("../../../ios/Package.swift"),
        "https://example.com/v1/",
        "5a",
    )
    .unwrap();
    assert!(
        manifest.contains(
            r#"url: "https://example.com/v1/TunewhenFFI.xcframework.zip", checksum: "5a")"#
        )
    );
}
