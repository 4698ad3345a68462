//! What the benchmark is running on.

use std::env::consts;

use serde::Serialize;

/// Arm's own cores, by the part number in `MIDR_EL1`.
const ARM_PARTS: [(&str, &str); 22] = [
    ("0xc07", "Cortex-A7"),
    ("0xd03", "Cortex-A53"),
    ("0xd04", "Cortex-A35"),
    ("0xd05", "Cortex-A55"),
    ("0xd07", "Cortex-A57"),
    ("0xd08", "Cortex-A72"),
    ("0xd09", "Cortex-A73"),
    ("0xd0a", "Cortex-A75"),
    ("0xd0b", "Cortex-A76"),
    ("0xd0d", "Cortex-A77"),
    ("0xd41", "Cortex-A78"),
    ("0xd44", "Cortex-X1"),
    ("0xd46", "Cortex-A510"),
    ("0xd47", "Cortex-A710"),
    ("0xd48", "Cortex-X2"),
    ("0xd4d", "Cortex-A715"),
    ("0xd4e", "Cortex-X3"),
    ("0xd80", "Cortex-A520"),
    ("0xd81", "Cortex-A720"),
    ("0xd82", "Cortex-X4"),
    ("0xd85", "Cortex-X925"),
    ("0xd87", "Cortex-A725"),
];
const ARM_IMPLEMENTER: &str = "0x41";

/// The device on which the benchmark ran.
#[derive(Clone, Debug, Serialize)]
pub struct Device {
    /// As it was given, or else the processor's.
    pub name: String,
    /// On iOS this is the model identifier, such as `iPhone15,2`, which fixes the processor.
    pub cpu: String,
    /// As in [`std::env::consts::ARCH`].
    pub architecture: &'static str,
    /// As in [`std::env::consts::OS`].
    pub system: &'static str,
}

impl Device {
    pub(super) fn detect(name: Option<&str>) -> Self {
        let listed =
            std::fs::read_to_string("/proc/cpuinfo").ok().and_then(|text| describe_cpus(&text));
        let cpu = listed.or_else(read_machine_name).unwrap_or_else(|| consts::ARCH.into());
        Self {
            name: name.unwrap_or(&cpu).into(),
            cpu,
            architecture: consts::ARCH,
            system: consts::OS,
        }
    }
}

/// As in "4 × Cortex-A55, 4 × Cortex-A78".
fn describe_cpus(cpuinfo: &str) -> Option<String> {
    let values = |key: &'static str| {
        let fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.filter(move |(name, _)| name.trim() == key).map(|(_, value)| value.trim())
    };
    let name = |(maker, part): (&str, &str)| {
        let known = ARM_PARTS.iter().find(|known| (maker, part) == (ARM_IMPLEMENTER, known.0));
        known.map_or_else(|| format!("part {part} by {maker}"), |known| known.1.into())
    };
    let mut cores: Vec<String> =
        values("CPU implementer").zip(values("CPU part")).map(name).collect();
    if cores.is_empty() {
        cores.extend(values("model name").map(String::from));
    }
    let clusters =
        cores.chunk_by(PartialEq::eq).map(|same| format!("{} × {}", same.len(), same[0]));
    (!cores.is_empty()).then(|| clusters.collect::<Vec<_>>().join(", "))
}

#[cfg(unix)]
fn read_machine_name() -> Option<String> {
    Some(nix::sys::utsname::uname().ok()?.machine().display().to_string())
}

#[cfg(unix)]
pub(super) fn peak_memory_bytes() -> Option<u64> {
    use nix::sys::resource::{UsageWho, getrusage};
    let unit = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    Some(u64::try_from(getrusage(UsageWho::RUSAGE_SELF).ok()?.max_rss()).ok()? * unit)
}

#[cfg(not(unix))]
fn read_machine_name() -> Option<String> {
    None
}

#[cfg(not(unix))]
pub(super) fn peak_memory_bytes() -> Option<u64> {
    None
}

#[test]
fn arm_cores_are_named_by_cluster() {
    let core = |maker, part| {
        format!("model name : ARMv8\nCPU implementer\t: {maker}\nCPU part\t: {part}\n\n")
    };
    let cpuinfo = core("0x41", "0xd05").repeat(2) + &core("0x51", "0xd05");
    assert_eq!(describe_cpus(&cpuinfo).unwrap(), "2 × Cortex-A55, 1 × part 0xd05 by 0x51");
    assert_eq!(describe_cpus("model name\t: Fast: 9\n").unwrap(), "1 × Fast: 9");
}
