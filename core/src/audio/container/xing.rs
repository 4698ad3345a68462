//! The silent first frame in which an MP3 encoder describes the stream: Xing, Info or VBRI.

use symphonia::core::checksum::Crc16AnsiLe;
use symphonia::core::io::Monitor;

use super::frame_header::FrameHeader;

const VBRI_START: usize = 36;
/// What every decoder adds to the encoder's delay, in samples.
const DECODER_DELAY: u32 = 529;
/// ffmpeg's checksum covers this many bytes, with the checksum field itself as zeros.
const FFMPEG_CHECKED_BYTES: usize = 190;

#[derive(Default)]
pub(super) struct Xing {
    pub duration_s: Option<f64>,
    /// From the start of this frame.
    pub bytes: Option<u64>,
    pub delay_s: f64,
    /// For each hundredth of the time, the 256ths of the bytes before it. Kept only if a checksum
    /// covers it.
    table: Option<[u8; 100]>,
}

impl Xing {
    pub(crate) fn parse(header: FrameHeader, frame: &[u8]) -> Option<Self> {
        let number = |at: usize| Some(u32::from_be_bytes(*frame.get(at..)?.first_chunk()?));
        let to_s = |frames: u32, trimmed: u32| {
            let samples = u64::from(frames) * u64::from(header.samples);
            Some(header.samples_to_s(samples.checked_sub(trimmed.into()).filter(|&left| left > 0)?))
        };
        let start = header.xing_start()?;
        if frame.get(VBRI_START..)?.starts_with(b"VBRI") {
            let (bytes, frames) = (number(VBRI_START + 10)?, number(VBRI_START + 14)?);
            return Some(Self {
                duration_s: to_s(frames, 0),
                bytes: Some(bytes.into()),
                ..Self::default()
            });
        } else if !matches!(frame.get(start..start + 4)?, b"Xing" | b"Info") {
            return None;
        }
        let (flags, mut end) = (number(start + 4)?, start + 8);
        let [frames, bytes, table, _quality] =
            [(1, 4), (2, 4), (4, 100), (8, 4)].map(|(flag, len)| {
                (flags & flag != 0).then(|| {
                    end += len;
                    end - len
                })
            });
        let mut xing = Self {
            duration_s: frames.and_then(|at| to_s(number(at)?, 0)),
            bytes: bytes.and_then(number).map(u64::from),
            ..Self::default()
        };
        // LAME's extension has twelve bits each of delay and padding, and ends in the checksum.
        if is_checked(frame, end + 34) {
            let trims = number(end + 20)?;
            let (delay, padding) = (trims >> 12 & 0xfff, trims & 0xfff);
            xing.delay_s = header.samples_to_s((delay + DECODER_DELAY).into());
            xing.duration_s = frames.and_then(|at| to_s(number(at)?, delay + padding));
            xing.table = table.and_then(|at| frame[at..].first_chunk().copied());
        }
        Some(xing)
    }

    /// About where a time is, as a share of the bytes.
    pub(crate) fn get_byte_fraction(&self, time_s: f64) -> Option<f64> {
        let (table, hundredths) = (self.table.as_ref()?, 100.0 * time_s / self.duration_s?);
        // Entries are rounded down.
        let entry = |index: usize| table.get(index).map_or(256.0, |&entry| f64::from(entry) + 0.5);
        let (before, after) = (entry(hundredths as usize), entry((hundredths + 1.0) as usize));
        Some((before + hundredths.fract() * (after - before)) / 256.0)
    }
}

fn is_checked(frame: &[u8], checksum_start: usize) -> bool {
    let Some((before, &[high, low, ref after @ ..])) = frame.split_at_checked(checksum_start)
    else {
        return false;
    };
    let mut zeroed = [before, &[0, 0], after].concat();
    zeroed.resize(FFMPEG_CHECKED_BYTES, 0);
    [before, &zeroed].iter().any(|checked| {
        let mut crc = Crc16AnsiLe::new(0);
        crc.process_buf_bytes(checked);
        crc.crc() == u16::from_be_bytes([high, low])
    })
}
