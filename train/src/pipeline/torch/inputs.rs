//! The track and user inputs of a network.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use half::f16;
use half::slice::HalfFloatSliceExt;
use tch::{Device, Kind, Tensor};
use tunewhen::frontend::FrontEndSettings;

use crate::io::embeddings::Embeddings;
use crate::io::files::write_bytes;
use crate::io::hash::{hash_file_metadata, hash_value};
use crate::io::labelled::Pair;
use crate::pipeline::catalogue::{Catalogue, map_readable_files};
use crate::pipeline::run::Run;

#[derive(Clone)]
pub(crate) enum Source {
    Absent,
    Table(Embeddings),
    Mels(Mels),
}

/// Each track's windows, in half precision, in a file of its own that is read when a batch needs it.
#[derive(Clone)]
pub(crate) struct Mels {
    pub front_end: FrontEndSettings,
    pub excerpts: usize,
    /// True if the mels were computed from audio, and false if they were read from `data.mels`.
    pub is_from_audio: bool,
    files: std::collections::HashMap<String, PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Inputs {
    pub tracks: Source,
    pub users: Source,
}

impl Mels {
    /// A source with the shape of `front_end` and no tracks.
    pub(crate) fn empty(front_end: &FrontEndSettings) -> Source {
        Source::Mels(Self {
            front_end: front_end.clone(),
            excerpts: 1,
            is_from_audio: true,
            files: Default::default(),
        })
    }

    /// Caches the mels of `songs`, from core's front end or from the `.npz` files in `npz_directory`.
    pub(crate) fn load_or_compute<'a>(
        run: &Run,
        catalogue: &Catalogue,
        songs: impl IntoIterator<Item = &'a String>,
        (front_end, excerpts): (&FrontEndSettings, usize),
        npz_directory: Option<&Path>,
    ) -> Result<Self> {
        let find_source_path = |song: &str| match npz_directory {
            Some(directory) => {
                Some(directory.join(format!("{song}.npz"))).filter(|path| path.exists())
            }
            None => catalogue.get_audio_path(song).map(Into::into),
        };
        let sources: Vec<(&String, PathBuf)> =
            songs.into_iter().filter_map(|song| Some((song, find_source_path(song)?))).collect();
        let directory = run.directory.join("cache/mels").join(hash_value(&(front_end, excerpts))?);
        let cache_mels = |path: &Path| {
            let cache_path = directory.join(hash_value(&(
                path.parent().and_then(Path::file_name),
                hash_file_metadata([&path.into()])?,
            ))?);
            if !cache_path.exists() {
                let values = if npz_directory.is_some() {
                    read_npz(path, front_end)?
                } else {
                    crate::io::audio::read_mels(path, front_end, excerpts)?.concat()
                };
                ensure!(
                    !values.is_empty(),
                    "expected at least 1 audible window of {:.1} s; got 0",
                    front_end.window_s()
                );
                write_bytes(
                    &cache_path,
                    bytemuck::cast_slice(
                        &values.into_iter().map(f16::from_f32).collect::<Vec<_>>(),
                    ),
                )?;
            }
            Ok(cache_path)
        };
        let sources: Vec<_> = sources.iter().map(|(song, path)| (*song, path.as_path())).collect();
        let files = map_readable_files("mels", &sources, cache_mels).into_iter().collect();
        Ok(Self {
            front_end: front_end.clone(),
            excerpts,
            is_from_audio: npz_directory.is_none(),
            files,
        })
    }
}

/// The context paper's layout: `arr_0`, of one by frames by bands.
fn read_npz(path: &Path, front_end: &FrontEndSettings) -> Result<Vec<f32>> {
    let (_, mels) = Tensor::read_npz(path)?
        .into_iter()
        .find(|(name, _)| name == "arr_0")
        .context("expected an array named `arr_0`")?;
    let expected = [1, front_end.window_frames as i64, front_end.mel.bands as i64];
    ensure!(mels.size() == expected, "`arr_0` must have shape {expected:?}; got {:?}", mels.size());
    let values = to_f32_vec(&mels.transpose(1, 2))?;
    ensure!(
        values.iter().all(|value| value.abs() <= f16::MAX.into()),
        "`arr_0` must contain log mels of magnitude at most {}; got a larger value or NaN",
        f16::MAX
    );
    Ok(values)
}

pub(crate) fn to_f32_vec(tensor: &Tensor) -> Result<Vec<f32>> {
    Ok(tensor.detach().to(Device::Cpu).to_kind(Kind::Float).reshape(-1).try_into()?)
}

impl Source {
    /// The shape of one window.
    pub(crate) fn shape(&self) -> Vec<i64> {
        match self {
            Self::Absent => vec![1],
            Self::Table(table) => vec![table.size() as i64],
            Self::Mels(Mels { front_end, .. }) => {
                vec![1, front_end.mel.bands as i64, front_end.window_frames as i64]
            }
        }
    }

    pub(crate) fn window_len(&self) -> usize {
        self.shape().iter().product::<i64>() as usize
    }

    pub(crate) fn contains(&self, id: &str) -> bool {
        match self {
            Self::Absent => true,
            Self::Table(table) => table.ids.contains(id),
            Self::Mels(mels) => mels.files.contains_key(id),
        }
    }

    /// The concatenated windows of `id`. Only mels have more than one.
    pub(crate) fn read_windows(&self, id: &str) -> Result<Cow<'_, [f32]>> {
        Ok(match self {
            Self::Absent => Cow::Borrowed(&[0.0]),
            Self::Table(table) => table
                .get(id)
                .with_context(|| format!("expected an embedding for id {id:?}; got none"))?
                .into(),
            Self::Mels(mels) => {
                let path = mels
                    .files
                    .get(id)
                    .with_context(|| format!("expected cached mels for song {id:?}; got none"))?;
                let bytes =
                    std::fs::read(path).with_context(|| format!("reading {}", path.display()))?;
                bytemuck::pod_collect_to_vec::<u8, f16>(&bytes).to_f32_vec().into()
            }
        })
    }

    /// Appends a random crop of one window's length to `batch`.
    fn append_random_crop(
        &self,
        id: &str,
        rng: &mut fastrand::Rng,
        batch: &mut Vec<f32>,
    ) -> Result<()> {
        let (windows, window_len) = (self.read_windows(id)?, self.window_len());
        let (window_count, frame_count) =
            (windows.len() / window_len, self.shape().pop().unwrap_or(1) as usize);
        if window_count == 1 {
            batch.extend_from_slice(&windows);
            return Ok(());
        }
        let (first_window, frame_offset) =
            (rng.usize(..window_count - 1), rng.usize(..=frame_count));
        let iter_bands =
            |window: usize| windows[window * window_len..][..window_len].chunks(frame_count);
        for (first_band, second_band) in iter_bands(first_window).zip(iter_bands(first_window + 1))
        {
            batch.extend(first_band[frame_offset..].iter().chain(&second_band[..frame_offset]));
        }
        Ok(())
    }

    pub(crate) fn create_tensor(&self, values: &[f32], device: Device) -> Tensor {
        Tensor::from_slice(values).reshape([&[-1], &self.shape()[..]].concat()).to(device)
    }
}

impl Inputs {
    pub(crate) fn contains(&self, pair: &Pair) -> bool {
        self.tracks.contains(&pair.song) && self.users.contains(&pair.user)
    }

    /// Tracks, users and targets. A user embedding is zeroed with probability `user_dropout`.
    pub(crate) fn read_batch(
        &self,
        pairs: &[&Pair],
        user_dropout: f64,
        rng: &mut fastrand::Rng,
    ) -> Result<[Vec<f32>; 3]> {
        let [mut tracks, mut users, mut targets] = Default::default();
        for pair in pairs {
            self.tracks.append_random_crop(&pair.song, rng, &mut tracks)?;
            let dropout_mask = f32::from(rng.f64() >= user_dropout);
            Vec::extend(
                &mut users,
                self.users.read_windows(&pair.user)?.iter().map(|value| dropout_mask * value),
            );
            Vec::extend(&mut targets, pair.values.iter().map(|&value| value as f32));
        }
        Ok([tracks, users, targets])
    }
}
