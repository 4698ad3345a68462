//! Runs `tunewhen bench` on an Android phone.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::Shell;

use crate::package::edge;
use crate::{samples, setup};

/// Under the only directory in which adb's shell may execute programs.
const REMOTE_DIRECTORY: &str = "/data/local/tmp/tunewhen-bench";

#[derive(clap::Args)]
pub struct Arguments {
    /// The device, if several are connected
    #[arg(long, value_name = "SERIAL")]
    serial: Option<String>,
    /// The track to time [default: a 210 s MP3 made from the samples]
    #[arg(long, value_name = "FILE")]
    track: Option<PathBuf>,
    /// Force an instruction set, such as neon or sdot
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[arg(long, default_value = "any", value_parser = ["any", "big", "little"])]
    cores: String,
    /// The duration of the final full-load phase
    #[arg(long, value_name = "N", default_value_t = 60)]
    sustained_seconds: u32,
    /// Where to write the report [default: in dist/reports]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn bench(shell: &Shell, arguments: Arguments) -> Result<()> {
    setup::ensure_program(shell, "adb")?;
    let serial = arguments.serial.iter().flat_map(|serial| ["-s", serial]).collect::<Vec<_>>();
    let adb = || shell.cmd("adb").args(&serial);
    let get_property = |name: &str| adb().args(["shell", "getprop", name]).read();
    let abis = get_property("ro.product.cpu.abilist")
        .context("expected exactly one adb device: connect one, or pass `--serial`")?;
    ensure!(
        abis.contains("arm64-v8a"),
        "the device's ABIs must include arm64-v8a; got {abis}. Use the sample app"
    );
    let model = get_property("ro.product.model")?;

    let program = edge::build_static_binary(shell)?;
    let track = arguments
        .track
        .map_or_else(|| samples::create_long_track(shell), |path| Ok(std::path::absolute(path)?))?;
    let (cores, seconds) = (&arguments.cores, arguments.sustained_seconds);
    let kernel =
        arguments.kernel.iter().map(|kernel| format!(" --kernel={}", quote_for_shell(kernel)));
    let command = format!(
        "cd {REMOTE_DIRECTORY} && chmod +x tunewhen && ./tunewhen bench track --json --milliseconds 1000 \
         --sustained-seconds {seconds} --cores {cores} --name={}{}",
        quote_for_shell(model.trim()),
        kernel.collect::<String>()
    );
    let run = || -> Result<String> {
        adb().args(["shell", "mkdir", "-p", REMOTE_DIRECTORY]).run()?;
        adb().arg("push").arg(&program).arg(format!("{REMOTE_DIRECTORY}/tunewhen")).run()?;
        adb().arg("push").arg(&track).arg(format!("{REMOTE_DIRECTORY}/track")).run()?;
        Ok(adb().arg("shell").arg(&command).read()?)
    };
    let report = run();
    adb().args(["shell", "rm", "-rf", REMOTE_DIRECTORY]).run()?;
    let report = report?;
    // Before Android 7, adb does not propagate the exit status.
    super::compare::parse_report(&report)
        .with_context(|| format!("expected a JSON report from the device; got {report}"))?;

    let name = [model.trim(), cores].into_iter().chain(arguments.kernel.as_deref());
    let name = name.collect::<Vec<_>>().join("-").replace(|c: char| !c.is_alphanumeric(), "-");
    let default = || Ok(shell.current_dir().join(format!("dist/reports/{name}.json")));
    let output = arguments.output.map_or_else(default, std::path::absolute)?;
    shell.write_file(&output, report + "\n")?;
    println!("{}", output.display());
    Ok(())
}

/// adb passes its arguments to the device's shell unescaped.
fn quote_for_shell(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
