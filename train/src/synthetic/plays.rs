//! A large synthetic matrix of plays, for timing ALS.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::io::files::write_file;

const GENRES: usize = 400;

/// Arguments of the `generate-plays` command.
#[derive(clap::Args)]
pub struct PlaysArguments {
    output: PathBuf,
    #[arg(long)]
    users: usize,
    #[arg(long)]
    songs: usize,
    /// About how many rows to write
    #[arg(long)]
    pairs: usize,
}

/// In the Taste Profile's layout. Each user likes three genres, and popularity has a long tail.
pub fn generate_plays(
    &PlaysArguments { ref output, users, songs, pairs }: &PlaysArguments,
) -> Result<()> {
    let (mut rng, mean_pair_count) = (fastrand::Rng::with_seed(1), pairs as f64 / users as f64);
    ensure!(
        mean_pair_count >= 2.0 && songs >= 10 * GENRES && 20.0 * mean_pair_count < songs as f64,
        "`--pairs` per user must be at least 2 and below `--songs` / 20, and `--songs` at least {}; got {mean_pair_count} pairs per user and {songs} songs",
        10 * GENRES
    );
    write_file(output, |file| {
        for user in 0..users {
            let genres = [(); 3].map(|()| (rng.f64().powi(2) * GENRES as f64) as usize);
            let (song_count, mut played_songs) = (
                (0.5 + mean_pair_count * (0.2 - 0.8 * (1.0 - rng.f64()).ln()).min(10.0)) as usize,
                BTreeSet::new(),
            );
            while played_songs.len() < song_count {
                let genre =
                    if rng.f64() < 0.8 { genres[rng.usize(..3)] } else { rng.usize(..GENRES) };
                played_songs.insert(
                    GENRES * (rng.f64().powi(3) * (songs / GENRES) as f64) as usize + genre,
                );
            }
            for song in played_songs {
                writeln!(
                    file,
                    "{user:040x}\tSO{song:016X}\t{}",
                    (1.0 - rng.f64()).powf(-0.7).min(500.0) as u32
                )?;
            }
        }
        Ok(())
    })
}
