//! JSON Lines output.

use std::io::{self, Write};

use serde::Serialize;
use tunewhen::{Analysis, Error, Failure, Moment, Outcome, Scores};

/// One line of output. Which fields it has depends on the command and on the status.
#[derive(Default, Serialize)]
pub struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
    #[serde(flatten)]
    span: Option<Span>,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_s: Option<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    loudness_db: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tempo_bpm: Option<f32>,
    #[serde(flatten)]
    labels: Option<Labels<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    embedding: Option<&'a [f32]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    timeline: Vec<Record<'a>>,
}

#[derive(Serialize)]
struct Span {
    start_s: f64,
    end_s: f64,
}

#[derive(Serialize)]
struct Labels<'a> {
    contexts: &'a Scores,
    moods: &'a Scores,
    tags: &'a Scores,
}

impl<'a> Record<'a> {
    pub fn from_track(
        path: &'a str,
        result: &'a Result<Analysis, Error>,
        include_embedding: bool,
    ) -> Self {
        let record = match result {
            Ok(analysis) => Self {
                duration_s: Some(round_to_milliseconds(analysis.duration_s)),
                truncated: analysis.truncated,
                loudness_db: analysis.loudness_db,
                tempo_bpm: analysis.tempo_bpm,
                timeline: analysis
                    .timeline
                    .iter()
                    .map(|m| Self::from_moment(m, include_embedding))
                    .collect(),
                ..Self::from_outcome(&analysis.outcome, include_embedding)
            },
            Err(error) => Self { status: "error", error: Some(error.into()), ..Self::default() },
        };
        Self { path: Some(path), ..record }
    }

    pub fn from_moment(moment: &'a Moment, include_embedding: bool) -> Self {
        let [start_s, end_s] = [moment.start_s, moment.end_s].map(round_to_milliseconds);
        Self {
            span: Some(Span { start_s, end_s }),
            ..Self::from_outcome(&moment.outcome, include_embedding)
        }
    }

    fn from_outcome(outcome: &'a Outcome, include_embedding: bool) -> Self {
        let tagging = outcome.tagging();
        Self {
            status: outcome.status(),
            labels: tagging.map(|t| Labels {
                contexts: &t.contexts,
                moods: &t.moods,
                tags: &t.tags,
            }),
            embedding: tagging.filter(|_| include_embedding).map(|tagging| &tagging.embedding[..]),
            ..Self::default()
        }
    }
}

pub fn print_record(value: &impl Serialize) -> io::Result<()> {
    let mut line = String::new();
    // JSON allows these unescaped, but terminals interpret control characters, and some parsers
    // treat U+2028 and U+2029 as line terminators.
    for c in serde_json::to_string(value)?.chars() {
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
            line += &format!("\\u{:04x}", u32::from(c));
        } else {
            line.push(c);
        }
    }
    writeln!(io::stdout(), "{line}")
}

fn round_to_milliseconds(seconds: f64) -> f64 {
    (seconds * 1e3).round() / 1e3
}
