use std::hint::black_box;
use std::thread;
use std::time::Instant;

use anyhow::Result;

#[derive(clap::Args)]
pub struct Stopwatch {
    /// The number of timed runs, after one warm-up run
    #[arg(long, global = true, default_value_t = 1)]
    runs: usize,
    #[arg(skip)]
    pub medians_ms: Vec<(&'static str, f64)>,
}

impl Stopwatch {
    pub fn time<T, E: Into<anyhow::Error>>(
        &mut self,
        name: &'static str,
        work: impl FnMut() -> Result<T, E>,
    ) -> Result<()> {
        self.time_with_setup(name, || Ok(()), work)
    }

    /// `setup` runs untimed before each run. The yields delimit the runs for `benches/counter`.
    pub fn time_with_setup<T, E: Into<anyhow::Error>>(
        &mut self,
        name: &'static str,
        mut setup: impl FnMut() -> Result<(), E>,
        mut work: impl FnMut() -> Result<T, E>,
    ) -> Result<()> {
        work().map_err(E::into)?;
        let mut times_ms = Vec::with_capacity(self.runs);
        thread::yield_now();
        for _ in 0..self.runs {
            setup().map_err(E::into)?;
            let start_time = Instant::now();
            black_box(work().map_err(E::into)?);
            times_ms.push(start_time.elapsed().as_secs_f64() * 1e3);
        }
        thread::yield_now();
        self.record_median(name, times_ms);
        Ok(())
    }

    pub fn record_median(&mut self, name: &'static str, mut times_ms: Vec<f64>) {
        times_ms.sort_by(f64::total_cmp);
        self.medians_ms.extend(times_ms.get(times_ms.len() / 2).map(|&ms| (name, ms)));
    }
}
