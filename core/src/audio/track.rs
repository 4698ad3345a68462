//! Decodes a file, or a part of one, from any time.

use super::codec::Codec;
use super::container::{self, Demuxer};
use super::packet::Packet;
use super::source::Source;
use super::tags::TagLayout;
use super::windows::PREROLL_S;
use super::{Chunk, Decoder, Length, Part, durations_match};
use crate::{Error, Result};

const MAX_HOURS: f64 = 240.0;

pub(super) struct Track<'a> {
    source: &'a dyn Source,
    tag_layout: TagLayout,
    demuxer: Box<dyn Demuxer + 'a>,
    /// Otherwise a seek reads the packets before it, without decoding them.
    can_seek: bool,
    pub length: Length,
    /// Where it starts in the file, and where it ends if that is before the file does.
    start_s: f64,
    end_s: f64,
    /// Made at the first packet, and again for each link.
    codec: Option<(u64, Codec)>,
    pending_packet: Option<Packet>,
    /// In the file's time: the end of the last packet, and the time that was last sought.
    position_s: f64,
    seek_target_s: f64,
    decoded_packet_count: u64,
    failed_packet_count: u64,
}

impl<'a> Track<'a> {
    /// Measures it. Seek before the first read.
    pub(crate) fn open(source: &'a dyn Source, part: Option<&Part>) -> Result<Self> {
        let tag_layout = TagLayout::find(source)?;
        let mut demuxer = container::open(source, &tag_layout)?;
        let is_confirmed = demuxer.confirm_length();
        if !is_confirmed {
            demuxer = container::open(source, &tag_layout)?;
            while let Some(packet) = demuxer.next_packet()? {
                ensure_within_limit(packet.end_s)?;
            }
        }
        let (whole, stated_s) = (demuxer.get_length(), demuxer.get_nominal_duration_s());
        ensure_within_limit(whole.duration_s)?;
        let (start_s, end_s) = part.map_or((0.0, None), |part| (part.start_s, part.end_s));
        let length = match end_s {
            _ if part.is_some() && start_s >= whole.duration_s => {
                return Err(Error::Truncated("its audio ends before this track starts".into()));
            }
            Some(end_s)
                if end_s <= whole.duration_s || durations_match(end_s, whole.duration_s) =>
            {
                Length { duration_s: end_s - start_s, truncated: false }
            }
            _ => Length {
                duration_s: whole.duration_s - start_s,
                truncated: whole.truncated || end_s.is_some(),
            },
        };
        Ok(Self {
            source,
            tag_layout,
            can_seek: is_confirmed && (part.is_none() || demuxer.seeks_exactly()),
            demuxer,
            length: length.ensure_sufficient(end_s.or(stated_s).map(|end_s| end_s - start_s))?,
            start_s,
            end_s: end_s.unwrap_or(f64::INFINITY),
            codec: None,
            pending_packet: None,
            position_s: f64::INFINITY,
            seek_target_s: 0.0,
            decoded_packet_count: 0,
            failed_packet_count: 0,
        })
    }

    /// Of the packets that were decoded.
    pub(crate) fn ensure_mostly_decodable(&self) -> Result<()> {
        let (bad, all) =
            (self.failed_packet_count, self.failed_packet_count + self.decoded_packet_count);
        if bad > self.decoded_packet_count {
            return Err(Error::Damaged(format!("{bad} of {all} packets cannot be decoded")));
        }
        Ok(())
    }

    fn rewind(&mut self) -> Result<()> {
        self.demuxer = container::open(self.source, &self.tag_layout)?;
        (self.pending_packet, self.position_s) = (None, f64::NEG_INFINITY);
        Ok(())
    }

    fn seek_demuxer(&mut self, time_s: f64) -> bool {
        let first_packet = self.demuxer.seek(time_s).then(|| self.demuxer.next_packet().ok()?);
        self.pending_packet =
            first_packet.flatten().filter(|packet| packet.start_s <= time_s + PREROLL_S);
        self.pending_packet.is_some()
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        let packet = self
            .pending_packet
            .take()
            .map_or_else(|| self.demuxer.next_packet(), |p| Ok(Some(p)))?;
        self.position_s = packet.as_ref().map_or(f64::INFINITY, |packet| packet.end_s);
        Ok(packet.filter(|packet| packet.start_s < self.end_s))
    }
}

impl Decoder for Track<'_> {
    fn duration_s(&self) -> Option<f64> {
        Some(self.length.duration_s)
    }

    fn seek(&mut self, time_s: f64) -> Result<()> {
        let time_s = self.start_s + time_s;
        self.codec.iter_mut().for_each(|(_, codec)| codec.reset());
        // The packets before zero prime the decoder.
        self.seek_target_s = if time_s > 0.0 { time_s } else { f64::NEG_INFINITY };
        if self.can_seek && time_s > 0.0 {
            if !self.seek_demuxer(time_s) {
                // Some demuxers cannot come back from the end of the file.
                self.rewind()?;
                self.can_seek = self.seek_demuxer(time_s);
            }
            if self.can_seek {
                return Ok(());
            }
            self.position_s = f64::INFINITY;
        }
        if self.position_s > self.seek_target_s { self.rewind() } else { Ok(()) }
    }

    fn read(&mut self, samples: &mut Vec<f32>) -> Result<Option<Chunk>> {
        while let Some(packet) = self.next_packet()? {
            if packet.end_s <= self.seek_target_s {
                continue;
            }
            let codec = match &mut self.codec {
                Some((link, codec)) if *link == packet.link => codec,
                stale => {
                    let codec = Codec::new(self.demuxer.get_codec())?;
                    &mut stale.insert((packet.link, codec)).1
                }
            };
            if let Some(format) = codec.decode(&packet, samples)? {
                self.decoded_packet_count += 1;
                samples.truncate(
                    samples.len() - format.skip(samples, self.end_s - packet.start_s).len(),
                );
                return Ok(Some(Chunk { format, start_s: packet.start_s - self.start_s }));
            }
            self.failed_packet_count += 1;
        }
        Ok(None)
    }
}

fn ensure_within_limit(duration_s: f64) -> Result<()> {
    if duration_s > 3_600.0 * MAX_HOURS {
        return Err(Error::Unsupported(format!("it lasts over {MAX_HOURS} hours")));
    }
    Ok(())
}
