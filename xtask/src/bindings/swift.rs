//! The Swift package on Linux: portable code is run, and code that needs Apple's frameworks is
//! parsed.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use super::{Fixtures, snippets};
use crate::setup;

pub struct Swift<'a> {
    shell: &'a Shell,
    /// A Debian 13 root file system, used if the host has no Swift 6.
    root: Option<PathBuf>,
}

impl<'a> Swift<'a> {
    pub fn new(shell: &'a Shell) -> Result<Self> {
        let version = setup::read_stdout(cmd!(shell, "swift --version")).unwrap_or_default();
        if version.contains("Swift version 6") {
            return Ok(Self { shell, root: None });
        }
        setup::ensure_programs(
            shell,
            &[("bwrap", "bubblewrap"), ("/usr/sbin/debootstrap", "debootstrap")],
        )?;
        let root = setup::get_cache_directory()?.join("swift");
        // debootstrap removes its `debootstrap` directory on completion.
        if !root.join("usr/libexec/swift").exists() || root.join("debootstrap").exists() {
            setup::create_root_command(shell).args(["rm", "-rf"]).arg(&root).run()?;
            setup::create_root_command(shell)
                .args(["/usr/sbin/debootstrap", "--variant=minbase"])
                .args(["--include=swiftlang,swiftlang-dev,libc6-dev,g++,git", "trixie"])
                .arg(&root)
                .ignore_stdout()
                .run()?;
        }
        Ok(Self { shell, root: Some(root) })
    }

    pub fn lint(&self) -> Result<()> {
        let list_sources = |directories: &[&str]| -> Result<Vec<PathBuf>> {
            let files =
                directories.iter().map(|directory| self.shell.read_dir(format!("ios/{directory}")));
            let mut files = files.collect::<Result<Vec<_>, _>>()?.concat();
            files.retain(|file| file.extension().is_some_and(|extension| extension == "swift"));
            Ok(files)
        };
        let apple_sources =
            list_sources(&["Sample", "Sources/Tunewhen", "Sources/Tunewhen/Apple"])?;
        let other_sources = list_sources(&["", "Benchmark", "Tests/TunewhenTests"])?;
        self.create_command("swift")?
            .args(["format", "lint", "--strict"])
            .args(&apple_sources)
            .args(other_sources)
            .run()?;
        // The compiler parses code for another platform only when that is the target.
        let parse = "-frontend -parse -swift-version 6 -target arm64-apple-ios16.0".split(' ');
        Ok(self.create_command("swiftc")?.args(parse).args(apple_sources).run()?)
    }

    pub fn test(&self, fixtures: &Fixtures) -> Result<()> {
        let guide = snippets::generate_swift(&self.shell.read_file("docs/ios.md")?)?;
        self.shell.write_file("ios/Tests/TunewhenTests/Generated/Snippets.swift", guide)?;
        Ok(self
            .create_package_command("test", fixtures)?
            .args(["-Xswiftc", "-warnings-as-errors"])
            .run()?)
    }

    pub fn bench(&self, fixtures: &Fixtures) -> Result<Cmd<'a>> {
        Ok(self.create_package_command("run", fixtures)?.args([
            "--configuration",
            "release",
            "Benchmark",
        ]))
    }

    fn create_package_command(&self, action: &str, fixtures: &Fixtures) -> Result<Cmd<'a>> {
        let swift =
            self.create_command("swift")?.args([action, "--package-path", "ios", "--scratch-path"]);
        let home = setup::create_empty_directory(self.shell, "swift-home")?;
        // The guide's code opens the user's default library, so it gets a separate home directory.
        let swift = swift
            .arg(setup::create_empty_directory(self.shell, "swift")?)
            .env("XDG_DATA_HOME", &home)
            .env("HOME", home);
        Ok(fixtures.configure_environment(swift))
    }

    fn create_command(&self, name: &str) -> Result<Cmd<'a>> {
        let Some(root) = &self.root else { return Ok(self.shell.cmd(name)) };
        let (checkout, target) = (
            self.shell.current_dir(),
            self.shell.create_dir(setup::get_target_directory(self.shell))?,
        );
        let shell = self.shell;
        Ok(cmd!(shell, "bwrap --ro-bind {root}/usr /usr --ro-bind {root}/etc /etc --proc /proc --dev /dev --tmpfs /tmp")
            .args(["bin", "lib", "lib64"].iter().flat_map(|name| ["--symlink".into(), format!("usr/{name}"), format!("/{name}")]))
            .args([checkout, target].iter().flat_map(|path| ["--bind".as_ref(), path.as_os_str(), path.as_os_str()]))
            .args(["--setenv", "PATH", "/usr/bin", name]))
    }
}
