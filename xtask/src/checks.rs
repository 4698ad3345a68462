//! Tests and lints.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::bindings::Fixtures;
use crate::bindings::kotlin::Kotlin;
use crate::bindings::swift::Swift;
use crate::package::{install, without_sdks};
use crate::setup::{self, ARM_SYSROOT, ARM_TARGET};
use crate::{bench, ffmpeg, trainer};

/// Pairs of an emulated core and the kernel that must be selected on it.
const ARM_CORES: [[&str; 2]; 3] = [["cortex-a53", "neon"], ["cortex-a55", "sdot"], ["max", "i8mm"]];
/// The cross compilers, the emulator and the bindings' toolchains are set up only there.
const IS_LINUX_PC: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Suite {
    /// The host's tests: core, the command line and the end-to-end tests
    Rust,
    /// Core's tests on emulated ARM cores
    Arm,
    /// The hot path, against its recorded aarch64 instruction counts
    Instructions,
    /// On libtorch, and against PyTorch, scikit-learn and ONNX Runtime
    Trainer,
    Kotlin,
    Swift,
    /// The library for Android and iOS, as far as it builds with no SDK
    Phones,
    /// `cargo install` from a git URL, and of `cargo package`'s output
    Install,
}

pub fn test(shell: &Shell, suites: &[Suite]) -> Result<()> {
    ffmpeg::ensure_available(shell)?;
    for &suite in suites {
        match suite {
            Suite::Rust => {
                cmd!(shell, "cargo test --locked --workspace --exclude tunewhen-train").run()?
            }
            Suite::Trainer => trainer::test(shell)?,
            Suite::Install => install::check(shell)?,
            _ if !IS_LINUX_PC => eprintln!("note: the {suite:?} suite runs only on x86-64 Linux"),
            Suite::Arm => run_emulated_arm_tests(shell)?,
            Suite::Instructions => bench::check_instructions(shell)?,
            Suite::Kotlin => Kotlin::new(shell)?.test(&Fixtures::new(shell, "debug")?)?,
            Suite::Swift => Swift::new(shell)?.test(&Fixtures::new(shell, "debug")?)?,
            Suite::Phones => without_sdks::build(shell)?,
        }
    }
    Ok(())
}

fn run_emulated_arm_tests(shell: &Shell) -> Result<()> {
    let test = |target: &str, qemu: &Path, sysroot: &str, [core, kernel]: [&str; 2]| {
        eprintln!("emulating {core}");
        let runner = format!("target.{target}.runner = [{qemu:?}, '-cpu', '{core}']");
        cmd!(shell, "cargo test --locked -p tunewhen --tests --target {target} --config {runner}")
            // Optimising the dependencies would take far longer than it saves in these tests.
            .args(["--config", "profile.dev.package.'*'.opt-level = 0"])
            .env("QEMU_LD_PREFIX", sysroot)
            .env("TUNEWHEN_TEST_KERNEL", kernel)
            .run()
    };
    let (_toolchain, qemu) = (setup::configure_arm_toolchain(shell)?, setup::ensure_qemu(shell)?);
    for core in ARM_CORES {
        test(ARM_TARGET, &qemu, ARM_SYSROOT, core)?;
    }
    let (target, triple) = ("armv7-unknown-linux-gnueabihf", "arm-linux-gnueabihf");
    let _toolchain = setup::configure_cross_toolchain(shell, target, triple, "armhf")?;
    setup::ensure_programs(shell, &[("qemu-arm", "qemu-user")])?;
    let sysroot = format!("/usr/{triple}");
    Ok(test(target, "qemu-arm".as_ref(), &sysroot, ["cortex-a7", "neon"])?)
}

pub fn lint(shell: &Shell) -> Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    setup::ensure_program(shell, "g++")?;
    cmd!(shell, "cargo clippy --locked --workspace --all-targets --features tunewhen-tests/fuzz -- -D warnings").run()?;
    trainer::create_cargo_command(shell, "clippy")?
        .args(["--all-targets", "--", "-D", "warnings"])
        .run()?;
    let dependents = cmd!(
        shell,
        "cargo tree --workspace --target all --invert inventory --depth 1 --prefix none"
    )
    .read()?;
    let is_tract = |dependent: &str| dependent.starts_with("tract-");
    ensure!(
        dependents.lines().skip(1).all(is_tract),
        "ffi/no-inventory requires that only tract crates depend on `inventory`; got:\n{dependents}"
    );
    let python =
        setup::ensure_python_environment(shell, "lint", &["ruff==0.17.8", "mypy==2.5.0", "numpy"])?;
    cmd!(shell, "{python} -m ruff format --check").run()?;
    cmd!(shell, "{python} -m ruff check").run()?;
    cmd!(shell, "{python} -m mypy").run()?;
    setup::ensure_program(shell, "shellcheck")?;
    cmd!(shell, "shellcheck .ci/run tests/fuzz/instrument").run()?;
    if !IS_LINUX_PC {
        return Ok(());
    }
    without_sdks::lint(shell)?;
    Kotlin::new(shell)?.lint()?;
    Swift::new(shell)?.lint()?;
    let actionlint = setup::ensure_conda_environment(shell, "actionlint", &["actionlint=1.7.12"])?;
    let workflows = shell.read_dir(".github/workflows")?;
    Ok(cmd!(shell, "{actionlint}/bin/actionlint {workflows...}").run()?)
}
