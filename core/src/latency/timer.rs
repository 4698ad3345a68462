//! Repeats and times the stages.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::{Job, Result};

const MIN_RUNS: usize = 3;
const SUSTAINED_PARTS: u32 = 20;
/// The slowdown compares this many parts at each end.
const END_PARTS: usize = 3;

/// The times of one stage.
#[derive(Clone, Debug, Serialize)]
pub struct Stage {
    /// The stage.
    pub name: &'static str,
    /// What one run covers.
    pub per: &'static str,
    /// The number of timed runs.
    pub runs: usize,
    /// The median time of a run.
    pub median_ms: f64,
    /// The 95th percentile.
    pub p95_ms: f64,
    /// With under 100 runs, this is the slowest.
    pub p99_ms: f64,
}

/// The times under continuous load, which show thermal throttling.
#[derive(Clone, Debug, Serialize)]
pub struct Sustained {
    /// How long the load lasted.
    pub duration_s: f64,
    /// The median time of a window in each twentieth of that.
    pub window_ms: Vec<f64>,
    /// The time of a window at the end, over that at the start.
    pub slowdown: f64,
}

pub(super) struct Timer<'a> {
    job: &'a Job,
    time_per_stage: Duration,
    start_time: Instant,
    planned: Duration,
    pub stages: Vec<Stage>,
}

impl<'a> Timer<'a> {
    pub(crate) fn new(job: &'a Job, time_per_stage: Duration, planned: Duration) -> Self {
        Self { job, time_per_stage, start_time: Instant::now(), planned, stages: Vec::new() }
    }

    /// Returns the result of a first, untimed run.
    pub(crate) fn time<T>(
        &mut self,
        name: &'static str,
        per: &'static str,
        mut operation: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let result = operation()?;
        let times_ms = self.sorted_times_ms(self.time_per_stage, operation)?;
        let [median_ms, p95_ms, p99_ms] = [50, 95, 99].map(|at| get_percentile(&times_ms, at));
        self.stages.push(Stage { name, per, runs: times_ms.len(), median_ms, p95_ms, p99_ms });
        Ok(result)
    }

    pub(crate) fn time_sustained_load<T>(
        &self,
        duration: Duration,
        mut operation: impl FnMut() -> Result<T>,
    ) -> Result<Sustained> {
        let start_time = Instant::now();
        let part = |_| {
            Ok(get_percentile(
                &self.sorted_times_ms(duration / SUSTAINED_PARTS, &mut operation)?,
                50,
            ))
        };
        let window_ms: Vec<f64> = (0..SUSTAINED_PARTS).map(part).collect::<Result<_>>()?;
        let (first, last) = (window_ms.iter(), window_ms.iter().rev());
        let slowdown = last.take(END_PARTS).sum::<f64>() / first.take(END_PARTS).sum::<f64>();
        Ok(Sustained { duration_s: start_time.elapsed().as_secs_f64(), window_ms, slowdown })
    }

    fn sorted_times_ms<T>(
        &self,
        duration: Duration,
        mut operation: impl FnMut() -> Result<T>,
    ) -> Result<Vec<f64>> {
        let (start_time, mut times_ms) = (Instant::now(), Vec::new());
        while times_ms.len() < MIN_RUNS || start_time.elapsed() < duration {
            self.job.check()?;
            self.job.advance(self.start_time.elapsed().div_duration_f64(self.planned));
            let start = Instant::now();
            black_box(operation()?);
            times_ms.push(start.elapsed().as_secs_f64() * 1e3);
        }
        times_ms.sort_by(f64::total_cmp);
        Ok(times_ms)
    }
}

/// By nearest rank.
fn get_percentile(sorted: &[f64], percent: usize) -> f64 {
    sorted[(sorted.len() * percent).div_ceil(100) - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_take_the_nearest_rank() {
        let times: Vec<f64> = (1..=200).map(f64::from).collect();
        assert_eq!([50, 95, 99].map(|at| get_percentile(&times, at)), [100.0, 190.0, 198.0]);
        assert_eq!([50, 95, 99].map(|at| get_percentile(&times[..3], at)), [2.0, 3.0, 3.0]);
    }
}
