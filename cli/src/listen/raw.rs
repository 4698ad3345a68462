//! Headerless PCM on standard input.

use std::io::{self, Read};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use tunewhen::{PcmEncoding, PcmFormat};

use super::Input;

/// Each read blocks until it has `1 / READS_PER_S` seconds of audio.
const READS_PER_S: usize = 20;

#[derive(Clone, Copy)]
pub struct RawFormat {
    encoding: PcmEncoding,
    pcm: PcmFormat,
}

impl FromStr for RawFormat {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_lowercase();
        let [encoding, rate, channels] = text.split(':').collect::<Vec<_>>()[..] else {
            bail!("expected ENCODING:RATE:CHANNELS, as in s16le:44100:2; got {text:?}")
        };
        let encoding = match encoding {
            "s16le" => PcmEncoding::S16,
            "s32le" => PcmEncoding::S32,
            "f32le" => PcmEncoding::F32,
            _ => bail!("ENCODING must be s16le, s32le or f32le; got {encoding:?}"),
        };
        let pcm = PcmFormat {
            sample_rate_hz: rate
                .parse()
                .with_context(|| format!("RATE must be a positive integer, in Hz; got {rate:?}"))?,
            channels: channels.parse().with_context(|| {
                format!("CHANNELS must be a positive integer; got {channels:?}")
            })?,
        };
        pcm.validate()?;
        Ok(Self { encoding, pcm })
    }
}

pub struct RawInput {
    format: RawFormat,
    bytes: Vec<u8>,
}

impl RawInput {
    pub fn new(format: RawFormat) -> Self {
        Self { format, bytes: Vec::new() }
    }
}

impl Input for RawInput {
    fn get_format(&self) -> PcmFormat {
        self.format.pcm
    }

    fn read(&mut self, samples: &mut Vec<f32>) -> Result<bool> {
        let RawFormat { encoding, pcm: PcmFormat { sample_rate_hz, channels } } = self.format;
        let byte_count = sample_rate_hz as usize / READS_PER_S * channels * encoding.sample_bytes();
        self.bytes.clear();
        io::stdin()
            .take(byte_count as u64)
            .read_to_end(&mut self.bytes)
            .context("cannot read standard input")?;
        encoding.decode(&self.bytes, samples);
        Ok(!samples.is_empty())
    }
}
