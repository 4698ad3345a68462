//! Embedding stability under quantisation, transcoding and excerpting, as centred cosines.

use std::path::Path;

use anyhow::Result;
use tunewhen::{Coverage, Options, Tagger};
use xshell::{Shell, cmd};

use super::labels;
use super::markdown::print_row;
use crate::io::audio;
use crate::io::files::{list_files, map_paths};
use crate::public_data::{DataDirectory, FourQ};
use crate::stats::{Rows, centred_cosine};

/// Every nth clip is transcoded.
const COPY_STRIDE: usize = 10;
/// Each with its file's extension and ffmpeg's options.
const COPIES: [(&str, &str, &str); 9] = [
    ("12 dB quieter", "wav", "-af volume=-12dB"),
    ("30 dB quieter", "wav", "-af volume=-30dB"),
    ("16 kHz mono WAV", "wav", "-ar 16000 -ac 1"),
    ("22.05 kHz AIFF", "aiff", "-ar 22050"),
    ("96 kHz FLAC", "flac", "-ar 96000"),
    ("48 kHz ALAC", "m4a", "-ar 48000 -c:a alac"),
    ("128 kbit/s AAC", "m4a", "-ar 44100 -c:a aac -b:a 128k"),
    ("Vorbis at quality 4", "ogg", "-ar 44100 -c:a libvorbis -q:a 4"),
    ("96 kbit/s Opus", "opus", "-c:a libopus -b:a 96k"),
];
const MIN_WHOLE_TRACK_S: f64 = 120.0;

pub(crate) fn compare_with_float(
    data: &DataDirectory,
    tagger: &Tagger,
    four_q: &FourQ,
    int8: &Rows,
) -> Result<()> {
    let graph = data.load_msd_checkpoint()?.pruned_graph()?;
    let float =
        audio::embed_files(&four_q.paths, tagger.manifest(), |mels| Ok(graph.run(&[mels])))?;
    print_row("Quadrant F1 of the float network", labels::compute_quadrant_f1(four_q, &float)?);
    print_row("Cosine: int8 against float", centred_cosine(&float, int8));
    Ok(())
}

pub(crate) fn compare_transcodes(tagger: &Tagger, four_q: &FourQ, embeddings: &Rows) -> Result<()> {
    let paths: Vec<_> = four_q.paths.iter().step_by(COPY_STRIDE).cloned().collect();
    let originals: Vec<_> = embeddings.iter().step_by(COPY_STRIDE).cloned().collect();
    for (name, extension, options) in COPIES {
        let copies = map_paths(&paths, |path| {
            let (shell, directory, options) =
                (Shell::new()?, tempfile::tempdir()?, options.split(' '));
            let copy = directory.path().join("copy").with_extension(extension);
            cmd!(shell, "ffmpeg -nostdin -v fatal -i {path} -vn {options...} {copy}")
                .quiet()
                .run()?;
            audio::embed_file(tagger, &copy, Options::default())
        })?;
        print_row(&format!("Cosine: {name}"), centred_cosine(&originals, &copies));
    }
    Ok(())
}

pub(crate) fn compare_excerpts_with_whole(tagger: &Tagger, directory: &Path) -> Result<()> {
    let paths = list_files(directory, &audio::EXTENSIONS)?;
    let pairs = map_paths(&paths, |path| {
        if tagger.tag_path(path, Options::default())?.duration_s < MIN_WHOLE_TRACK_S {
            return Ok(None);
        }
        let whole = Options { coverage: Coverage::Whole, ..Options::default() };
        Ok(Some((
            audio::embed_file(tagger, path, whole)?,
            audio::embed_file(tagger, path, Options::default())?,
        )))
    })?;
    let (whole, excerpts): (Vec<_>, Vec<_>) = pairs.into_iter().flatten().unzip();
    anyhow::ensure!(
        whole.len() > 1,
        "`--tracks` needs at least 2 tracks of {MIN_WHOLE_TRACK_S} s or more; got {} in {}",
        whole.len(),
        directory.display()
    );
    let measure = format!("Cosine: excerpts against whole, {} tracks", whole.len());
    print_row(&measure, centred_cosine(&whole, &excerpts));
    Ok(())
}
