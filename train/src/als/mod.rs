//! Weighted matrix factorisation of plays or ratings.

mod feedback;
mod settings;
mod solve;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::io::embeddings::read_floats;
use crate::io::files::{read_json, write_file, write_json};
pub(crate) use feedback::{Feedback, SparseMatrix};
pub(crate) use settings::AlsSettings;
use solve::{Factors, Objective, SolverSettings, run_half_sweep};

/// Over-relaxation by a factor of 1.5 roughly halves the sweeps needed to reach a given loss.
const SWEEP_SOLVER: SolverSettings = SolverSettings { steps: 2, relaxation: 1.5 };
/// Solves the user factors after the last sweep.
const FINAL_USER_SOLVER: SolverSettings = SolverSettings { steps: 6, relaxation: 1.0 };

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub users: usize,
    pub held_out_users: usize,
    pub songs: usize,
    pub pairs: usize,
    /// For each sweep: the loss, and the cumulative solve time in seconds.
    pub sweeps: Vec<(f64, f64)>,
}

pub(crate) struct Factorisation {
    objective: Objective,
    by_user: SparseMatrix,
    by_song: SparseMatrix,
    is_held_out: Vec<bool>,
    users: Factors,
    songs: Factors,
    summary: Summary,
}

impl Factorisation {
    /// The values of `by_user` are plays if `is_implicit`, and else ratings.
    pub(crate) fn new(
        mut by_user: SparseMatrix,
        songs: usize,
        is_held_out: Vec<bool>,
        als: &AlsSettings,
        is_implicit: bool,
        seed: u64,
    ) -> Self {
        let pairs = by_user.values_mut().len();
        let objective = if is_implicit {
            by_user.values_mut().for_each(|plays| *plays = als.compute_confidence(*plays));
            Objective::Implicit { regularisation: als.regularisation }
        } else {
            let mean =
                crate::stats::mean(by_user.values_mut().map(|rating| f64::from(*rating))) as f32;
            by_user.values_mut().for_each(|rating| *rating -= mean);
            Objective::Explicit { regularisation: als.rating_regularisation }
        };
        let mut rng = fastrand::Rng::with_seed(seed);
        let held_out_users = is_held_out.iter().filter(|&&flag| flag).count();
        Self {
            objective,
            by_song: by_user.transpose(songs, |user| !is_held_out[user]),
            users: Factors::from_fn(by_user.row_count(), als.rank, || 0.0),
            songs: Factors::from_fn(songs, als.rank, || {
                (rng.f32() - 0.5) / (als.rank as f32).sqrt()
            }),
            summary: Summary {
                users: by_user.row_count(),
                held_out_users,
                songs,
                pairs,
                sweeps: Vec::new(),
            },
            by_user,
            is_held_out,
        }
    }

    pub(crate) fn sweep(&mut self) -> Result<(f64, f64)> {
        let Self { objective, users, songs, .. } = self;
        let start_time = Instant::now();
        run_half_sweep(*objective, &self.by_user, users, songs, SWEEP_SOLVER, |user| {
            self.is_held_out[user]
        })?;
        let loss =
            run_half_sweep(*objective, &self.by_song, songs, users, SWEEP_SOLVER, |_| false)?;
        let seconds = self.summary.sweeps.last().map_or(0.0, |sweep| sweep.1)
            + start_time.elapsed().as_secs_f64();
        self.summary.sweeps.push((loss, seconds));
        Ok((loss, seconds))
    }

    /// The users' factors, and the songs'.
    pub(crate) fn finish(mut self) -> Result<(Summary, [Vec<f32>; 2])> {
        run_half_sweep(
            self.objective,
            &self.by_user,
            &mut self.users,
            &mut self.songs,
            FINAL_USER_SOLVER,
            |_| false,
        )?;
        Ok((self.summary, [self.users, self.songs].map(Factors::into_unpadded)))
    }

    pub(crate) fn fit_with_checkpoints(
        &mut self,
        directory: &Path,
        sweeps: usize,
        checkpoint_seconds: f64,
    ) -> Result<()> {
        // File names include the sweep, so that an interruption between writes cannot mix two
        // sweeps.
        let get_checkpoint_path =
            |sweep: usize, side: &str| directory.join(format!("checkpoint-{sweep}-{side}"));
        let progress_path = directory.join("progress.json");
        if progress_path.exists() {
            self.summary = read_json(&progress_path)?;
            for (factors, side) in [(&mut self.users, "users"), (&mut self.songs, "songs")] {
                factors.values = Vec::new();
                factors.values =
                    read_floats(&get_checkpoint_path(self.summary.sweeps.len(), side))?;
            }
        }
        let mut last_checkpoint_time = Instant::now();
        for sweep in self.summary.sweeps.len() + 1..=sweeps {
            let (loss, seconds) = self.sweep()?;
            eprintln!("als: sweep {sweep} of {sweeps}, loss {loss:.6e}, {seconds:.1} s");
            if last_checkpoint_time.elapsed().as_secs_f64() >= checkpoint_seconds {
                for (factors, side) in [(&self.users, "users"), (&self.songs, "songs")] {
                    write_file(&get_checkpoint_path(sweep, side), |writer| {
                        Ok(writer.write_all(bytemuck::cast_slice(&factors.values))?)
                    })?;
                }
                write_json(&progress_path, &self.summary)?;
                remove_checkpoints(directory, Some(sweep))?;
                last_checkpoint_time = Instant::now();
            }
        }
        Ok(())
    }
}

pub(crate) fn remove_checkpoints(directory: &Path, retained_sweep: Option<usize>) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let (path, name) =
            entry.map(|entry| (entry.path(), entry.file_name().display().to_string()))?;
        if name.starts_with("checkpoint-")
            && retained_sweep.is_none_or(|sweep| !name.starts_with(&format!("checkpoint-{sweep}-")))
        {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
