//! Human-readable output.

use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressStyle};
use tunewhen::library::Track;
use tunewhen::{Analysis, Moment, Outcome, Scores};

const BAR_WIDTH: usize = 20;
const MAX_CONTEXTS: usize = 5;
/// The number of top-ranked contexts shown, with a note, when none is clear.
const NEAREST_CONTEXT_COUNT: usize = 2;
const MAX_LABELS: usize = 5;
const MAX_LABELS_PER_LINE: usize = 3;

pub fn write_track(out: &mut impl Write, path: &str, analysis: &Analysis) -> io::Result<()> {
    write!(out, "{} ({})", escape_controls(path), format_duration(analysis.duration_s))?;
    let Some(tagging) = analysis.outcome.tagging() else {
        return writeln!(out, ": {}\n", describe_untagged_outcome(&analysis.outcome));
    };
    writeln!(out)?;
    write_contexts(out, &tagging.contexts)?;
    for (kind, scores) in [("moods", &tagging.moods), ("tags", &tagging.tags)] {
        writeln!(
            out,
            "  {kind:<8} {}",
            format_clear_labels(scores, MAX_LABELS).unwrap_or("none clear".into())
        )?;
    }
    for moment in &analysis.timeline {
        writeln!(out, "  {}", format_moment(moment))?;
    }
    writeln!(out)
}

/// Writes a score bar for each clear context, or for the top-ranked ones if none is clear.
pub fn write_contexts(out: &mut impl Write, scores: &Scores) -> io::Result<()> {
    let (mut contexts, clear_count) = (scores.ranked(), scores.clear().len());
    if clear_count == 0 {
        writeln!(
            out,
            "  no clear context{}",
            if contexts.is_empty() { "" } else { "; the nearest:" }
        )?;
    }
    contexts.truncate(if clear_count == 0 {
        NEAREST_CONTEXT_COUNT
    } else {
        clear_count.min(MAX_CONTEXTS)
    });
    contexts.into_iter().try_for_each(|(name, score)| {
        let bar = "█".repeat((score * BAR_WIDTH as f32).round() as usize);
        writeln!(out, "  {:<8} {bar:░<BAR_WIDTH$} {score:.2}", escape_controls(name))
    })
}

/// Returns "Artist - Title" if the metadata has both, and otherwise the path or id.
pub fn format_track_name(track: &Track) -> String {
    let names = track.metadata.artist.as_ref().zip(track.metadata.title.as_ref());
    escape_controls(
        &names
            .map_or_else(|| track.id.to_string(), |(artist, title)| format!("{artist} - {title}")),
    )
}

/// Writes `level: message` as one line on standard error.
pub fn print_diagnostic(level: &str, message: &str) {
    // A failed write to standard error cannot be reported.
    let _ = writeln!(io::stderr(), "{level}: {}", escape_controls(message));
}

/// The bar is drawn on standard error, and only if that is a terminal.
pub fn create_progress_bar(file_count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    let bar =
        if file_count == 1 { ProgressBar::hidden() } else { ProgressBar::new(file_count as u64) };
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub fn format_moment(moment: &Moment) -> String {
    let summary = moment.outcome.tagging().map_or(
        describe_untagged_outcome(&moment.outcome).into(),
        |tagging| {
            let [contexts, moods, tags] = [&tagging.contexts, &tagging.moods, &tagging.tags]
                .map(|s| format_clear_labels(s, MAX_LABELS_PER_LINE));
            let parts = [contexts.or(Some("no clear context".into())), moods, tags];
            parts.into_iter().flatten().collect::<Vec<_>>().join(" | ")
        },
    );
    format!("{:>7}  {summary}", format_duration(moment.start_s))
}

/// Escapes control characters, which could inject terminal escape sequences or line breaks.
pub fn escape_controls(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}

fn describe_untagged_outcome(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::TooShort => "too short to tag",
        Outcome::NotMusic => "not music",
        other => other.status(),
    }
}

/// Joins the `max_count` highest-scoring clear labels. Returns `None` if no label is clear.
fn format_clear_labels(scores: &Scores, max_count: usize) -> Option<String> {
    let names: Vec<&str> =
        scores.clear().into_iter().take(max_count).map(|(name, _)| name).collect();
    (!names.is_empty()).then(|| escape_controls(&names.join(", ")))
}

pub fn format_duration(seconds: f64) -> String {
    let seconds = seconds.round() as u64;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
