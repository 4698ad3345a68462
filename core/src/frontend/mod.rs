//! From PCM to the network's input: mono, resampled, levelled, and cut into log-mel windows.
//!
//! Every stage works on blocks of a fixed size, so the result does not depend on how the caller
//! divides its input, and memory does not grow with its length.

mod downmix;
mod filterbank;
mod fingerprint;
pub(crate) mod mel;
mod pcm;
pub(crate) mod pipeline;
mod resample;
mod settings;
pub(crate) mod texture;
pub(crate) mod windower;

pub(crate) use downmix::compute_stereo_correlation;
pub(crate) use fingerprint::{AcousticMatch, Fingerprint, FingerprintBuilder};
pub(crate) use mel::MelSpectrogram;
pub use pcm::{PcmEncoding, PcmFormat, Sample};
pub(crate) use pipeline::FrontEnd;
pub use settings::{FrontEndSettings, LevelSettings, Logarithm, MelSettings};
pub(crate) use texture::{TEXTURE_LEN, compute_spectral_variation, compute_texture};
pub(crate) use windower::FAINT_DB;
pub(crate) use windower::{Window, WindowSink};
