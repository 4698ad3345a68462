//! Checks that the command line installs and runs outside the checkout and its cargo configuration.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::VERSION;
use crate::setup;

const PUBLISHED: [&str; 3] = ["tunewhen-models", "tunewhen", "tunewhen-cli"];

pub fn check(shell: &Shell) -> Result<()> {
    let (root, target) = (shell.current_dir(), setup::get_target_directory(shell));
    let packages = PUBLISHED.iter().flat_map(|name| ["-p", name]);
    cmd!(shell, "cargo package --quiet --locked --allow-dirty --no-verify {packages...}").run()?;

    let temp_directory = shell.create_temp_dir()?;
    let _directory_guard = shell.push_dir(temp_directory.path());
    let mut from_packages = vec!["--path".into(), format!("tunewhen-cli-{VERSION}")];
    for name in PUBLISHED {
        cmd!(shell, "tar xf {target}/package/{name}-{VERSION}.crate").run()?;
        if name != "tunewhen-cli" {
            let path = temp_directory.path().join(format!("{name}-{VERSION}"));
            from_packages.push(format!("--config=patch.crates-io.{name}.path={path:?}"));
        }
    }
    // A temporary repository, whose only commit is the working tree.
    let repository = temp_directory.path().join("repository");
    let git =
        || cmd!(shell, "git -c user.name=check -c user.email= --git-dir {repository}").quiet();
    git().args(["init", "--quiet", "--bare"]).run()?;
    git().arg("--work-tree").arg(&root).args(["add", "--all"]).run()?;
    git()
        .arg("--work-tree")
        .arg(&root)
        .args(["commit", "--quiet", "--no-gpg-sign", "--message", "Check"])
        .run()?;
    let from_git =
        ["--git", &format!("file://{}", repository.display()), "--locked", "tunewhen-cli"]
            .map(String::from);
    // Cargo cannot distinguish the sources of successive runs, so only dependencies may be cached.
    let build_directory = target.join("installs");
    for source in [from_packages, from_git.into()] {
        for name in PUBLISHED {
            shell.remove_path(build_directory.join("debug/build").join(name))?;
        }
        cmd!(
            shell,
            "cargo install --quiet --debug --force --root . --target-dir {build_directory} {source...}"
        )
        .envs([("CARGO_PROFILE_DEV_OPT_LEVEL", "0"), ("CARGO_PROFILE_DEV_DEBUG", "false")])
        .run()?;
        let program = temp_directory.path().join("bin/tunewhen");
        let result = cmd!(shell, "{program} tag --json {root}/samples/floor.mp3").read()?;
        ensure!(
            result.contains(r#""contexts":{"dance""#),
            "the installed program must rank `dance` first; got {result}"
        );
    }
    Ok(())
}
