//! Pins a thread to a phone's big or little cores.

use std::str::FromStr;

use serde::Serialize;

use crate::{Error, Result};

/// The cores on which the benchmark runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cores {
    /// Wherever the system puts the thread.
    Any,
    /// The fastest that this process may use.
    Big,
    /// The slowest.
    Little,
}

impl FromStr for Cores {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "any" => Ok(Self::Any),
            "big" => Ok(Self::Big),
            "little" => Ok(Self::Little),
            _ => Err(Error::InvalidArgument(format!(
                "`cores` must be any, big or little; got {name:?}"
            ))),
        }
    }
}

impl Cores {
    pub(super) fn pin(self) -> Result<()> {
        if self == Self::Any { Ok(()) } else { pin(self) }
    }
}

#[cfg(not(any(target_os = "android", target_os = "linux")))]
fn pin(_: Cores) -> Result<()> {
    Err(Error::Unsupported("only Android and Linux can pin a thread to cores".into()))
}

#[cfg(any(target_os = "android", target_os = "linux"))]
use linux::pin;

#[cfg(any(target_os = "android", target_os = "linux"))]
mod linux {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;

    use super::{Cores, Error, Result};

    pub(crate) fn pin(cores: Cores) -> Result<()> {
        let (this_thread, failed) = (Pid::from_raw(0), |errno| Error::Io(From::from(errno)));
        let allowed = sched_getaffinity(this_thread).map_err(failed)?;
        let allowed = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
        let speeds: Vec<_> = allowed.filter_map(|cpu| Some((cpu, read_capacity(cpu)?))).collect();
        let mut set = CpuSet::new();
        select_cpus(cores, &speeds)?
            .into_iter()
            .try_for_each(|cpu| set.set(cpu))
            .map_err(failed)?;
        sched_setaffinity(this_thread, &set).map_err(failed)
    }

    /// The scheduler's capacity knows that cores of one clock can differ. Old kernels lack it.
    fn read_capacity(cpu: usize) -> Option<u64> {
        ["cpu_capacity", "cpufreq/cpuinfo_max_freq"].iter().find_map(|name| {
            let path = format!("/sys/devices/system/cpu/cpu{cpu}/{name}");
            std::fs::read_to_string(path).ok()?.trim().parse().ok()
        })
    }

    fn select_cpus(cores: Cores, speeds: &[(usize, u64)]) -> Result<Vec<usize>> {
        let all = speeds.iter().map(|&(_, capacity)| capacity);
        let (slowest, fastest) = (all.clone().min(), all.max());
        if slowest == fastest {
            return Err(Error::Unsupported("this device shows no big and little cores".into()));
        }
        let target_speed = if cores == Cores::Big { fastest } else { slowest };
        Ok(speeds
            .iter()
            .filter(|&&(_, capacity)| Some(capacity) == target_speed)
            .map(|&(cpu, _)| cpu)
            .collect())
    }

    #[test]
    fn middle_cores_are_neither_big_nor_little() {
        let speeds = [(0, 160), (1, 160), (4, 498), (5, 498), (7, 1024)];
        assert_eq!(select_cpus(Cores::Little, &speeds).unwrap(), [0, 1]);
        assert_eq!(select_cpus(Cores::Big, &speeds).unwrap(), [7]);
        assert!(
            select_cpus(Cores::Big, &speeds[..2]).is_err() && select_cpus(Cores::Big, &[]).is_err()
        );
    }
}
