//! The two sample tracks. They are synthesised, so the project may redistribute them.

mod instruments;
mod mix;
mod pieces;

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{ffmpeg, setup};
use mix::SAMPLE_RATE_HZ;

pub fn write_samples(shell: &Shell) -> Result<()> {
    ffmpeg::ensure_available(shell)?;
    let rate = SAMPLE_RATE_HZ.to_string();
    for (name, samples) in [("floor", pieces::floor()), ("lullaby", pieces::lullaby())] {
        let pcm: Vec<u8> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
        cmd!(shell, "ffmpeg -v error -y -f f32le -ar {rate} -i - -b:a 64k samples/{name}.mp3")
            .stdin(pcm)
            .run()?;
    }
    Ok(())
}

/// Loops the samples into a 210 s stereo MP3 at 256 kbit/s.
pub fn create_long_track(shell: &Shell) -> Result<PathBuf> {
    ffmpeg::ensure_available(shell)?;
    let track = setup::create_empty_directory(shell, "track")?.join("long.mp3");
    let inputs = ["samples/floor.mp3", "samples/lullaby.mp3"]
        .repeat(7)
        .into_iter()
        .flat_map(|piece| ["-i", piece]);
    let options = "-filter_complex concat=n=14:v=0:a=1 -t 210 -ar 44100 -ac 2 -b:a 256k".split(' ');
    cmd!(shell, "ffmpeg -nostdin -v error {inputs...} {options...} {track}").quiet().run()?;
    Ok(track)
}
