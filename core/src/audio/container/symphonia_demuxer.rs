//! The containers whose packets have timestamps, through Symphonia's demuxers.

use std::ops::Range;

use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::errors::{Error as MediaError, Result as MediaResult};
use symphonia::core::formats::{FormatReader, SeekMode, SeekTo, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::units::{TimeBase, Timestamp};
use symphonia::default::formats::{CafReader, FlacReader, IsoMp4Reader, MkvReader, OggReader};

use super::demuxer::Demuxer;
use super::{flac, ogg};
use crate::audio::codec::detect_unsupported_opus;
use crate::audio::errors::create_truncation_error;
use crate::audio::length::is_shorter_than_stated;
use crate::audio::packet::Packet;
use crate::audio::source::Source;
use crate::audio::splice::{Segment, splice};
use crate::audio::{Length, Metadata, durations_match};
use crate::{Error, Result};

/// How much of the end is demuxed to confirm a track's length.
const TAIL_S: f64 = 0.5;
/// An index can list packets that take no bytes. Real ones take at least one, and none is read
/// more often than this.
const MAX_PACKETS_PER_BYTE: u64 = 4;
/// A block's time within one is 16 bits of milliseconds.
const MAX_CLUSTER_S: f64 = 33.0;
/// A first page's header, and the start of its packet.
const OGG_HEAD_BYTES: usize = 64;
/// The largest frame of real encoders.
const MAX_FLAC_FRAME_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Caf,
    Flac,
    Matroska,
    Mp4,
    Ogg,
}

pub(super) struct SymphoniaDemuxer<'a> {
    source: &'a dyn Source,
    kind: Kind,
    format: Box<dyn FormatReader + 'a>,
    can_seek: bool,
    stream: AudioStream,
    nominal_s: Option<f64>,
    link: u64,
    link_start_s: f64,
    first_packet: Option<Packet>,
    /// Where the last packet began and ended, and its last bytes.
    last_start_s: f64,
    position_s: f64,
    last_bytes: Option<[u8; 4]>,
    reached_eof: bool,
    packets_left: u64,
    contents_end: u64,
    flac_comment: Option<Range<u64>>,
    ogg_pages: Option<ogg::Pages<'a>>,
}

struct AudioStream {
    id: u32,
    codec: AudioCodecParameters,
    /// Not known until its first packet: a recording of a broadcast starts at any time.
    first_tick: Option<i64>,
    /// Opus's pre-skip, which Symphonia leaves in Ogg's times.
    priming_ticks: i64,
    tick_s: f64,
    duration_s: Option<f64>,
}

impl<'a> SymphoniaDemuxer<'a> {
    pub(crate) fn open(source: &'a dyn Source, kind: Kind, contents: Range<u64>) -> Result<Self> {
        source.set_reading_header(true);
        // What looked like a trailing tag may be the container's own. And a demuxer that cannot seek
        // does not look at the end, which a file that was cut short lacks.
        let all = contents.start..source.len();
        let opened = Self::try_open(source, kind, contents, true).or_else(|error| {
            let mut others = [true, false].into_iter();
            others
                .find_map(|can_seek| Self::try_open(source, kind, all.clone(), can_seek).ok())
                .ok_or(error)
        });
        source.set_reading_header(false);
        opened
    }

    fn try_open(
        source: &'a dyn Source,
        kind: Kind,
        contents: Range<u64>,
        can_seek: bool,
    ) -> Result<Self> {
        let (segments, flac_comment) = match kind {
            Kind::Flac => flac::strip_metadata(source, contents.clone())?,
            _ => (vec![Segment::File(contents.clone())], None),
        };
        let packed_bytes = segments.last().map_or(0, Segment::len);
        let at_start = |error: Error| match error {
            // Such as FLAC from before 2007 with blocks of varying size.
            Error::Truncated(_) if kind == Kind::Flac && packed_bytes > MAX_FLAC_FRAME_BYTES => {
                Error::Unsupported("none of its FLAC frames can be read".into())
            }
            Error::Truncated(_) if kind == Kind::Ogg => {
                let first_page =
                    source.read_bytes(contents.start, OGG_HEAD_BYTES).unwrap_or_default();
                detect_unsupported_opus(&first_page).unwrap_or(error)
            }
            error => error,
        };
        let format =
            kind.open_reader(splice(source, segments, can_seek)).map_err(|e| at_start(e.into()))?;
        let stream = AudioStream::find(&*format)?;
        let mut demuxer = Self {
            source,
            kind,
            // Symphonia can loop forever when it seeks in an Ogg file with several streams.
            can_seek: can_seek && (kind != Kind::Ogg || format.tracks().len() == 1),
            format,
            nominal_s: stream.duration_s,
            stream,
            link: 0,
            link_start_s: 0.0,
            first_packet: None,
            last_start_s: 0.0,
            position_s: 0.0,
            last_bytes: None,
            reached_eof: false,
            packets_left: source.len().saturating_mul(MAX_PACKETS_PER_BYTE),
            contents_end: contents.end,
            flac_comment,
            ogg_pages: (kind == Kind::Ogg)
                .then(|| ogg::Pages::open(source, contents.clone()))
                .flatten(),
        };
        demuxer.first_packet = demuxer.next_packet()?;
        if demuxer.first_packet.is_none() && demuxer.reached_eof {
            return Err(at_start(create_truncation_error()));
        }
        Ok(demuxer)
    }

    /// True if the file ends early, and false if it only states a wrong duration.
    fn is_truncated(&self) -> bool {
        let is_short = is_shorter_than_stated(self.position_s, self.nominal_s);
        match self.kind {
            // Its length is read from whatever page is last.
            Kind::Ogg => self.reached_eof,
            // Its demuxer skips a last, partial frame, and over all after a change of format.
            Kind::Flac if is_short || self.nominal_s.is_none() => {
                let tail = self.source.read_bytes(self.contents_end.saturating_sub(4), 4);
                self.last_bytes.is_none_or(|last| tail.is_ok_and(|tail| tail != last))
            }
            _ => is_short && self.reached_eof,
        }
    }
}

impl Demuxer for SymphoniaDemuxer<'_> {
    fn get_codec(&self) -> &AudioCodecParameters {
        &self.stream.codec
    }

    fn read_metadata(&mut self) -> Metadata {
        match self.flac_comment.clone() {
            Some(comment) => flac::read_metadata(self.source, comment),
            None => Metadata::collect(self.format.metadata()),
        }
    }

    fn get_nominal_duration_s(&self) -> Option<f64> {
        self.nominal_s
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        if let Some(packet) = self.first_packet.take() {
            return Ok(Some(packet));
        }
        loop {
            let too_many = || {
                Error::Damaged(format!(
                    "its index lists over {MAX_PACKETS_PER_BYTE} packets for each byte of the file"
                ))
            };
            self.packets_left = self.packets_left.checked_sub(1).ok_or_else(too_many)?;
            match self.format.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.stream.id => {
                    let (tick, ticks) = (packet.pts.get(), packet.dur.get());
                    let audible = tick.max(0).saturating_add(self.stream.priming_ticks);
                    let since = tick.saturating_sub(*self.stream.first_tick.get_or_insert(audible));
                    let start_s = self.link_start_s + since as f64 * self.stream.tick_s;
                    // Matroska seldom states a packet's length, so it is taken to be as the last one's.
                    let last_s = start_s - std::mem::replace(&mut self.last_start_s, start_s);
                    self.position_s = start_s
                        + match (ticks, self.kind) {
                            (0, Kind::Matroska) => last_s.clamp(0.0, TAIL_S),
                            _ => ticks as f64 * self.stream.tick_s,
                        };
                    self.last_bytes = packet.data.last_chunk().copied();
                    let (data, end_s, link) = (packet.data, self.position_s, self.link);
                    return Ok(Some(Packet { data, start_s, end_s, ticks, link }));
                }
                Ok(Some(_)) => {}
                Ok(None) => return Ok(None),
                Err(MediaError::ResetRequired) => {
                    self.stream = AudioStream::find(&*self.format)?;
                    self.link += 1;
                    self.link_start_s = self.position_s;
                }
                Err(error) => match Error::from(error) {
                    Error::Truncated(_) => {
                        self.reached_eof = true;
                        return Ok(None);
                    }
                    error => return Err(error),
                },
            }
        }
    }

    fn confirm_length(&mut self) -> bool {
        if self.ogg_pages.as_ref().is_some_and(|pages| !pages.are_in_order()) {
            return false;
        }
        let Some(nominal_s) = self.nominal_s.filter(|&length_s| self.seek(length_s - TAIL_S))
        else {
            return false;
        };
        loop {
            match self.next_packet() {
                Ok(Some(packet)) if packet.link == 0 && packet.end_s < nominal_s + TAIL_S => {}
                Ok(None) => return durations_match(self.position_s, nominal_s),
                _ => return false,
            }
        }
    }

    fn get_length(&self) -> Length {
        Length::from_measurement(self.position_s, self.nominal_s, self.is_truncated())
    }

    fn seek(&mut self, time_s: f64) -> bool {
        // Symphonia mistimes the Matroska cluster that it lands in, unless that is the first, and
        // then skips it if the time is past a cluster's length.
        let time_s = match self.kind {
            Kind::Matroska if time_s < 2.0 * MAX_CLUSTER_S => 0.0,
            Kind::Matroska => time_s - MAX_CLUSTER_S,
            _ => time_s,
        };
        let AudioStream { id, first_tick, tick_s, .. } = self.stream;
        let tick = |time_s: f64| first_tick.unwrap_or(0).saturating_add((time_s / tick_s) as i64);
        let target_tick = tick(time_s.max(0.0));
        (self.first_packet, self.position_s) = (None, 0.0);
        if !self.can_seek || self.link > 0 {
            return false;
        }
        let Some(pages) = &self.ogg_pages else {
            let to = SeekTo::Timestamp { ts: Timestamp::new(target_tick), track_id: id };
            return self.format.seek(SeekMode::Accurate, to).is_ok();
        };
        let segments = pages.get_segments_from(target_tick, tick(self.nominal_s.unwrap_or(0.0)));
        let reader = self.kind.open_reader(splice(self.source, segments, false));
        reader.map(|reader| self.format = reader).is_ok()
    }
}

impl Kind {
    fn open_reader<'a>(
        self,
        bytes: MediaSourceStream<'a>,
    ) -> MediaResult<Box<dyn FormatReader + 'a>> {
        let options = Default::default();
        Ok(match self {
            Self::Caf => Box::new(CafReader::try_new(bytes, options)?),
            Self::Flac => Box::new(FlacReader::try_new(bytes, options)?),
            Self::Matroska => Box::new(MkvReader::try_new(bytes, options)?),
            Self::Mp4 => Box::new(IsoMp4Reader::try_new(bytes, options)?),
            Self::Ogg => Box::new(OggReader::try_new(bytes, options)?),
        })
    }
}

impl AudioStream {
    fn find(format: &dyn FormatReader) -> Result<Self> {
        let tick_s = |base: TimeBase| f64::from(base.numer.get()) / f64::from(base.denom.get());
        let track =
            format.default_track(TrackType::Audio).or_else(|| format.first_track(TrackType::Audio));
        let stream = track.and_then(|track| {
            // Matroska states a length only for the whole file.
            let whole = format.media_info();
            let stated =
                track.duration.zip(track.time_base).or(whole.duration.zip(whole.time_base));
            let codec = track.codec_params.as_ref()?.audio()?;
            let priming_ticks = track.delay.filter(|_| codec.codec == CODEC_ID_OPUS).unwrap_or(0);
            let duration_s = stated.map(|(ticks, base)| {
                (ticks.get() as f64 - f64::from(priming_ticks)) * tick_s(base)
            });
            Some(Self {
                id: track.id,
                codec: codec.clone(),
                first_tick: None,
                priming_ticks: priming_ticks.into(),
                tick_s: tick_s(track.time_base?),
                duration_s: duration_s.filter(|&duration_s| duration_s > 0.0),
            })
        });
        stream.ok_or_else(|| Error::Unsupported("no audio track in a supported codec".into()))
    }
}
