//! Fits the heads on the embedding. Contexts and moods are ridge regressions, calibrated on
//! held-out artists.

mod calibration;
mod contexts;
mod moods;
mod not_music;
mod reverb;

pub(crate) use contexts::ContextModel;
pub(crate) use moods::fit_moods;
pub(crate) use not_music::NotMusicClassifier;
pub(crate) use reverb::fit_reverb_correction;
