//! Throttles a scan while the device is hot.

use std::time::Duration;

use crate::Job;

/// On a warm device, a scan sleeps this many times as long as it works.
const WARM_SLEEP_FACTOR: u32 = 3;
const HOT_POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The thermal state of the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heat {
    /// A scan runs at full speed.
    Normal,
    /// A scan works a quarter of the time.
    Warm,
    /// A scan waits.
    Hot,
}

pub(super) fn throttle(get_heat: impl Fn() -> Heat, last_work_time: Duration, job: &Job) {
    while !job.is_cancelled() {
        match get_heat() {
            Heat::Normal => return,
            Heat::Warm => return job.pause(WARM_SLEEP_FACTOR * last_work_time),
            Heat::Hot => job.pause(HOT_POLL_INTERVAL),
        }
    }
}
