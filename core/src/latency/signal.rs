//! Synthetic audio. No stage's speed depends on the signal, unless that is silent.

use std::io::{self, Read, Seek, SeekFrom};

use crate::PcmFormat;

pub(super) const FORMAT: PcmFormat = PcmFormat { sample_rate_hz: 48_000, channels: 2 };
const TRACK_S: u32 = 210;
const FRAME_BYTES: u16 = 2 * FORMAT.channels as u16;

/// One second of a rising tone.
pub(super) fn generate_sweep() -> Vec<i16> {
    let rate_hz = f64::from(FORMAT.sample_rate_hz);
    let sample = |frame: u32| ((f64::from(frame) / rate_hz).powi(2) * 2e4).sin() * 8e3;
    (0..FORMAT.sample_rate_hz).flat_map(|frame| [sample(frame) as i16; FORMAT.channels]).collect()
}

/// A WAV file that repeats one second, made as it is read so that it adds nothing to peak memory.
pub(super) struct SyntheticTrack {
    header: Vec<u8>,
    second: Vec<u8>,
    position: u64,
}

impl SyntheticTrack {
    pub(crate) fn new(second: &[i16]) -> Self {
        let bytes_per_s = FORMAT.sample_rate_hz * u32::from(FRAME_BYTES);
        let data_bytes = TRACK_S * bytes_per_s;
        let header = [
            b"RIFF".as_slice(),
            &(36 + data_bytes).to_le_bytes(),
            b"WAVEfmt \x10\0\0\0\x01\0",
            &(FORMAT.channels as u16).to_le_bytes(),
            &FORMAT.sample_rate_hz.to_le_bytes(),
            &bytes_per_s.to_le_bytes(),
            &FRAME_BYTES.to_le_bytes(),
            b"\x10\0data",
            &data_bytes.to_le_bytes(),
        ];
        let second = second.iter().flat_map(|sample| sample.to_le_bytes()).collect();
        Self { header: header.concat(), second, position: 0 }
    }

    fn len(&self) -> u64 {
        (self.header.len() + TRACK_S as usize * self.second.len()) as u64
    }
}

impl Read for SyntheticTrack {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut ahead = match (self.position as usize).checked_sub(self.header.len()) {
            _ if self.position >= self.len() => &[],
            Some(offset) => &self.second[offset % self.second.len()..],
            None => &self.header[self.position as usize..],
        };
        ahead.read(buffer).inspect(|&count| self.position += count as u64)
    }
}

impl Seek for SyntheticTrack {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = crate::audio::seek_position(to, self.position, self.len())?;
        Ok(self.position)
    }
}
