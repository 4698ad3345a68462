//! ListenBrainz and Spotify exports, and portable players' `.scrobbler.log`.

use std::fmt;
use std::io::BufRead;

use jiff::tz::TimeZone;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::entry::{Entry, ImportedPlay, PlaySink, create_line_error};
use super::source::TextSource;
use super::time::parse_timestamp;
use crate::{Error, Result};

/// Spotify lists every start. Less than this is a skip.
const MIN_PLAY_MS: f64 = 30_000.0;

/// The fields of all three JSON layouts.
#[derive(Deserialize)]
struct Record {
    #[serde(alias = "ts", alias = "endTime")]
    listened_at: Option<Box<RawValue>>,
    track_metadata: Option<Names>,
    #[serde(alias = "artistName")]
    master_metadata_album_artist_name: Option<String>,
    #[serde(alias = "trackName")]
    master_metadata_track_name: Option<String>,
    #[serde(alias = "msPlayed")]
    ms_played: Option<f64>,
    skipped: Option<bool>,
}

#[derive(Deserialize)]
struct Names {
    artist_name: String,
    track_name: String,
}

impl Record {
    /// `number` counts from 1. A podcast episode has no track, and is ignored.
    fn send_to(self, number: usize, sink: PlaySink) -> Result<()> {
        let time = self.listened_at.ok_or_else(|| {
            Error::Unsupported(format!(
                "record {number}: no time; expected a ListenBrainz or Spotify history"
            ))
        })?;
        let at = parse_timestamp(time.get().trim_matches('"'), &TimeZone::UTC)
            .map_err(|error| Error::Damaged(format!("record {number}: {error}")))?;
        let spotify_names =
            self.master_metadata_album_artist_name.zip(self.master_metadata_track_name);
        let names = self.track_metadata.map(|names| (names.artist_name, names.track_name));
        let Some((artist, title)) = names.or(spotify_names) else { return Ok(()) };
        let skipped =
            self.skipped == Some(true) || self.ms_played.is_some_and(|ms| ms < MIN_PLAY_MS);
        sink(ImportedPlay { entry: Entry::from_names(&artist, &title), at, skipped })
    }
}

/// Sends each element of an array to the sink, without collecting them.
struct ArrayVisitor<'a> {
    sink: PlaySink<'a>,
    /// serde's error type cannot carry ours.
    result: &'a mut Result<()>,
}

impl<'de> Visitor<'de> for ArrayVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an array of plays")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut records: A) -> Result<(), A::Error> {
        let mut number = 0;
        while let Some(record) = records.next_element::<Record>()? {
            number += 1;
            *self.result = record.send_to(number, self.sink);
            self.result.as_ref().map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

pub(super) fn read_json_array(source: &TextSource, sink: PlaySink) -> Result<()> {
    let (mut deserializer, mut result) =
        (serde_json::Deserializer::from_reader(source.open()?), Ok(()));
    let parsed = deserializer.deserialize_seq(ArrayVisitor { sink, result: &mut result });
    result.and(parsed.and_then(|()| deserializer.end()).map_err(create_json_error))
}

pub(super) fn read_json_lines(source: &TextSource, sink: PlaySink) -> Result<()> {
    let records = serde_json::Deserializer::from_reader(source.open()?).into_iter::<Record>();
    records
        .zip(1..)
        .try_for_each(|(record, number)| record.map_err(create_json_error)?.send_to(number, sink))
}

fn create_json_error(error: serde_json::Error) -> Error {
    Error::Damaged(format!("JSON: {error}"))
}

/// Tab-separated artist, album, title, number, length, L or S for skipped, and time.
pub(super) fn read_scrobbler_log(source: &TextSource, sink: PlaySink) -> Result<()> {
    // A player that does not know its zone counts seconds as if its clock were UTC.
    let mut zone = TimeZone::system();
    for_each_line(source, |line, _| {
        if line.trim().eq_ignore_ascii_case("#TZ/UTC") {
            zone = TimeZone::UTC;
        }
        Ok(())
    })?;
    let mut is_past_preamble = false;
    for_each_line(source, |line, number| {
        let trimmed = line.trim();
        is_past_preamble |= trimmed.starts_with('#');
        if !is_past_preamble
            || trimmed.is_empty()
            || trimmed.starts_with('#') && !trimmed.contains('\t')
        {
            return Ok(());
        }
        let fields: Vec<&str> = line.splitn(8, '\t').collect();
        let [artist, _, title, _, _, rating, time, ..] = fields[..] else {
            return Err(create_line_error(
                number,
                format!("expected at least 7 fields; got {}", fields.len()),
            ));
        };
        let clock =
            parse_timestamp(time, &TimeZone::UTC).map_err(|e| create_line_error(number, e))?;
        let at = zone
            .to_timestamp(TimeZone::UTC.to_datetime(clock))
            .map_err(|e| create_line_error(number, e))?;
        let skipped = rating.trim().eq_ignore_ascii_case("S");
        sink(ImportedPlay { entry: Entry::from_names(artist, title), at, skipped })
    })
}

/// Lines end in LF, CRLF or CR, and are numbered from 1.
fn for_each_line(
    source: &TextSource,
    mut visit: impl FnMut(&str, usize) -> Result<()>,
) -> Result<()> {
    let mut numbers = 1..;
    source.open()?.lines().try_for_each(|line| {
        line?.split('\r').zip(&mut numbers).try_for_each(|(line, number)| visit(line, number))
    })
}
