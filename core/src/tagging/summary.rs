//! Aggregates a track's windows.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::model::Model;
use super::tempo::TempoEstimator;
use super::{Analysis, Moment, Outcome};
use crate::Result;
use crate::audio::Length;
use crate::frontend::{FAINT_DB, FingerprintBuilder, Window};

/// Windows are summed by level, in bands this wide, since which are faint is known only at the end.
const BAND_DB: f32 = 2.5;
/// A track's loud level is one that this many windows reach, so that a click does not set it.
const LOUD_WINDOWS: u64 = 3;
/// One window is less certain than a track's mean, so its not-music logit must exceed this.
const WINDOW_MARGIN: f32 = 1.0;

/// Averages the features of a track's windows, except the silent and the faint ones, and a minority
/// that is noise or speech.
pub(super) struct Summary {
    model: Arc<Model>,
    all_windows: LevelBands,
    music_windows: LevelBands,
    tempo: TempoEstimator,
    fingerprint: FingerprintBuilder,
    saw_window: bool,
    timeline: Option<Vec<Moment>>,
}

#[derive(Default)]
struct LevelBands(BTreeMap<i32, Totals>);

#[derive(Default)]
struct Totals {
    windows: u64,
    power: f64,
    features: Vec<f64>,
}

impl Summary {
    pub(crate) fn new(model: &Arc<Model>, keep_timeline: bool) -> Self {
        Self {
            model: Arc::clone(model),
            all_windows: LevelBands::default(),
            music_windows: LevelBands::default(),
            tempo: TempoEstimator::new(&model.manifest.front_end),
            fingerprint: FingerprintBuilder::new(&model.manifest.front_end),
            saw_window: false,
            timeline: keep_timeline.then(Vec::new),
        }
    }

    pub(crate) fn add(&mut self, window: Window) -> Result<()> {
        self.saw_window = true;
        self.fingerprint.add_window(&window);
        let features = self.model.extract_window_features(&window)?;
        if let Some((features, mels)) = features.as_ref().zip(window.mels.as_ref()) {
            self.tempo.add(mels);
            self.all_windows.add(&window, features);
            if !self.model.is_not_music(features, WINDOW_MARGIN)? {
                self.music_windows.add(&window, features);
            }
        }
        if let Some(timeline) = &mut self.timeline {
            timeline.push(self.model.create_moment(&window, features)?);
        }
        Ok(())
    }

    pub(crate) fn finish(self, Length { duration_s, truncated }: Length) -> Result<Analysis> {
        let (mut kept, music) = (self.all_windows.sum_audible(), self.music_windows.sum_audible());
        // The whole is judged first, so that the best parts of speech do not pass as music.
        if 2 * music.windows > kept.windows
            && !self.model.is_not_music(&kept.compute_features(), 0.0)?
        {
            kept = music;
        }
        let features = kept.compute_features();
        let outcome = if self.saw_window {
            self.model.classify_features((kept.windows > 0).then(|| features.clone()))?
        } else {
            Outcome::TooShort
        };
        let not_music_embedding = (outcome == Outcome::NotMusic)
            .then(|| features[..self.model.manifest.embedding_size].to_vec());
        Ok(Analysis {
            duration_s,
            truncated,
            loudness_db: (kept.windows > 0).then(|| 10.0 * kept.compute_mean(kept.power).log10()),
            tempo_bpm: outcome.tagging().and(self.tempo.estimate_bpm()),
            outcome,
            timeline: self.timeline.unwrap_or_default(),
            fingerprint: self.fingerprint.finish(),
            not_music_embedding,
        })
    }
}

impl LevelBands {
    fn add(&mut self, window: &Window, features: &[f32]) {
        let band = self.0.entry((window.level_db() / BAND_DB).floor() as i32).or_default();
        band.add(1, window.power.into(), features);
    }

    /// The totals of the windows that are not faint.
    fn sum_audible(&self) -> Totals {
        let (mut kept, mut min_band) = (Totals::default(), i32::MIN);
        for (&band, totals) in self.0.iter().rev() {
            if band < min_band {
                break;
            } else if kept.windows < LOUD_WINDOWS && kept.windows + totals.windows >= LOUD_WINDOWS {
                min_band = band.saturating_sub((FAINT_DB / BAND_DB) as i32);
            }
            kept.add(totals.windows, totals.power, &totals.features);
        }
        kept
    }
}

impl Totals {
    fn compute_mean(&self, sum: f64) -> f32 {
        (sum / self.windows as f64) as f32
    }

    fn compute_features(&self) -> Vec<f32> {
        self.features.iter().map(|&sum| self.compute_mean(sum)).collect()
    }

    fn add(&mut self, windows: u64, power: f64, features: &[impl Copy + Into<f64>]) {
        self.windows += windows;
        self.power += power;
        self.features.resize(features.len(), 0.0);
        self.features.iter_mut().zip(features).for_each(|(sum, &value)| *sum += value.into());
    }
}
