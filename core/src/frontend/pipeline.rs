//! Chains the stages of the front end.

use super::downmix::Downmixer;
use super::pcm::{PcmFormat, Sample};
use super::resample::Resampler;
use super::settings::FrontEndSettings;
use super::windower::{WindowSink, Windower};
use crate::{Kernel, Result};

/// Converts a stream of PCM to mel windows.
pub struct FrontEnd {
    format: PcmFormat,
    kernel: Kernel,
    downmixer: Downmixer,
    resampler: Resampler,
    windower: Windower,
}

impl FrontEnd {
    /// Uses this processor's fastest kernel.
    pub fn new(settings: &FrontEndSettings, format: PcmFormat) -> Result<Self> {
        Self::with_kernel(settings, format, Kernel::best())
    }

    pub(crate) fn with_kernel(
        settings: &FrontEndSettings,
        format: PcmFormat,
        kernel: Kernel,
    ) -> Result<Self> {
        settings.validate()?;
        let (downmixer, resampler) = create_input_stages(format, settings, kernel)?;
        Ok(Self { format, kernel, downmixer, resampler, windower: Windower::new(settings)? })
    }

    /// The front end in `slot`, made or changed to take this format.
    pub(crate) fn for_format<'a>(
        slot: &'a mut Option<Self>,
        settings: &FrontEndSettings,
        format: PcmFormat,
        kernel: Kernel,
        sink: WindowSink,
    ) -> Result<&'a mut Self> {
        let front_end = match slot {
            Some(front_end) => front_end,
            empty => empty.insert(Self::with_kernel(settings, format, kernel)?),
        };
        front_end.set_format(format, sink)?;
        Ok(front_end)
    }

    /// Takes interleaved samples. A chunk may end anywhere, even between a frame's channels.
    pub fn push<S: Sample>(&mut self, mut samples: &[S], sink: WindowSink) -> Result<()> {
        while let Some(mono) = self.downmixer.next_block(&mut samples) {
            self.windower.push(self.resampler.process(mono), sink)?;
        }
        Ok(())
    }

    /// Goes on with the same stream in another format.
    pub fn set_format(&mut self, format: PcmFormat, sink: WindowSink) -> Result<()> {
        if format != self.format {
            self.drain(sink)?;
            (self.downmixer, self.resampler) =
                create_input_stages(format, self.windower.settings(), self.kernel)?;
            self.format = format;
        }
        Ok(())
    }

    /// Ends the stream. Audio that does not fill a last window is left out.
    pub fn finish(&mut self, sink: WindowSink) -> Result<()> {
        self.drain(sink)?;
        self.windower.finish(sink)
    }

    /// Forgets all that was pushed, to start another stream.
    pub fn reset(&mut self) {
        self.downmixer.reset();
        self.resampler.reset();
        self.windower.reset();
    }

    fn drain(&mut self, sink: WindowSink) -> Result<()> {
        let tail = self.resampler.finish(self.downmixer.mix());
        self.windower.push(&tail, sink)
    }
}

fn create_input_stages(
    format: PcmFormat,
    settings: &FrontEndSettings,
    kernel: Kernel,
) -> Result<(Downmixer, Resampler)> {
    format.validate()?;
    let resampler = Resampler::new(format.sample_rate_hz, settings.mel.sample_rate_hz, kernel);
    Ok((Downmixer::new(format.channels, resampler.block_len()), resampler))
}
