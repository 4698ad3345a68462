//! Tags a live stream.

use std::sync::Arc;

use super::Moment;
use super::model::Model;
use crate::frontend::{FrontEnd, Window};
use crate::{PcmFormat, Result, Sample};

/// A window's weight in the result halves in this time.
const HALF_LIFE_S: f64 = 6.0;

/// Tags an endless stream, with one smoothed result a window, in constant memory.
///
/// Pushing runs the network, so feed it from a [`capture`](crate::capture) buffer and not from the
/// audio callback itself.
pub struct LiveTagger {
    front_end: FrontEnd,
    smoother: Smoother,
}

impl LiveTagger {
    pub(super) fn new(model: &Arc<Model>, format: PcmFormat) -> Result<Self> {
        let settings = &model.manifest.front_end;
        let smoother = Smoother {
            model: Arc::clone(model),
            decay: 0.5f64.powf(settings.window_s() / HALF_LIFE_S) as f32,
            mean: Vec::new(),
            weight: 0.0,
        };
        Ok(Self { front_end: FrontEnd::with_kernel(settings, format, model.kernel)?, smoother })
    }

    /// Takes interleaved samples, in chunks of any size, and returns the results they complete.
    pub fn push<S: Sample>(&mut self, samples: &[S]) -> Result<Vec<Moment>> {
        let mut moments = Vec::new();
        self.front_end.push(samples, &mut |window| self.smoother.add(window, &mut moments))?;
        Ok(moments)
    }

    /// Ends the stream, and returns any result that was still waiting for the next few samples.
    pub fn finish(mut self) -> Result<Vec<Moment>> {
        let mut moments = Vec::new();
        self.front_end.finish(&mut |window| self.smoother.add(window, &mut moments))?;
        Ok(moments)
    }
}

/// An exponentially weighted mean of windows. Silence clears it: what follows is another track.
struct Smoother {
    model: Arc<Model>,
    decay: f32,
    mean: Vec<f32>,
    weight: f32,
}

impl Smoother {
    fn add(&mut self, window: Window, moments: &mut Vec<Moment>) -> Result<()> {
        let features = self.model.extract_window_features(&window)?;
        self.weight = if features.is_some() { self.weight * self.decay + 1.0 } else { 0.0 };
        let smoothed = features.map(|features| {
            self.mean.resize(features.len(), 0.0);
            let share = self.weight.recip();
            for (mean, value) in self.mean.iter_mut().zip(features) {
                *mean = (1.0 - share) * *mean + share * value;
            }
            self.mean.clone()
        });
        moments.push(self.model.create_moment(&window, smoothed)?);
        Ok(())
    }
}
