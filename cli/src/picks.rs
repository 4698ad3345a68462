//! Prints picks, as text or as JSON.

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use tunewhen::Library;
use tunewhen::audio::Part;
use tunewhen::library::Track;
use tunewhen::playlist::Pick;

use crate::{json, text};

/// Text lines are numbered from `first_number`.
pub fn print_picks(picks: &[Pick], first_number: usize, as_json: bool) -> io::Result<()> {
    if as_json {
        return picks.iter().try_for_each(|pick| json::print_record(&TrackRecord::from_pick(pick)));
    }
    let mut out = BufWriter::new(io::stdout());
    for (Pick { track, why, .. }, number) in picks.iter().zip(first_number..) {
        let name = text::format_track_name(track);
        let duration = text::format_duration(track.duration_s.unwrap_or(0.0));
        let line =
            format!("{number:>3}. {name} ({duration})  {}", text::escape_controls(&why.join(", ")));
        writeln!(out, "{}", line.trim_end())?;
    }
    out.flush()
}

/// Says why there are no more than `pick_count` picks.
pub fn print_shortfall_note(library: &Library, pick_count: usize) -> tunewhen::Result<()> {
    let message = match library.profile_summary()?.tracks {
        0 => "the library is empty: run `tunewhen scan DIR` first".into(),
        track_count => format!("only {pick_count} of the library's {track_count} tracks fit"),
    };
    text::print_diagnostic("note", &message);
    Ok(())
}

#[derive(Serialize)]
pub struct TrackRecord<'a> {
    path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    relative: bool,
    recording: i64,
    title: Option<&'a str>,
    artist: Option<&'a str>,
    duration_s: Option<f64>,
    tempo_bpm: Option<f32>,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    why: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<serde_json::Value>,
}

impl<'a> TrackRecord<'a> {
    pub fn from_track(track: &'a Track) -> Self {
        Self {
            path: track.id.to_string(),
            score: None,
 relative: false,
 recording: track.recording,
            title: track.metadata.title.as_deref(),
            artist: track.metadata.artist.as_deref(),
            duration_s: track.duration_s,
            tempo_bpm: track.metadata.tempo_bpm,
            why: &[],
            part: track.id.part().map(|Part { file, start_s, end_s, .. }| {
                serde_json::json!({"file": file.display().to_string(), "start_s": start_s, "end_s": end_s})
            }),
        }
    }

    pub fn from_pick(pick: &'a Pick) -> Self {
        Self {
            score: Some(pick.score),
            relative: pick.is_relative,
            why: &pick.why,
            ..Self::from_track(&pick.track)
        }
    }
}
