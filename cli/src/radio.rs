//! The `radio` command.

use std::io::{self, BufRead, Read};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tunewhen::playlist::Feedback;

use crate::options::LibraryOptions;
use crate::picks::print_picks;
use crate::query::QueryOptions;
use crate::text;

/// A longer line of input is not a feedback word.
const MAX_LINE_BYTES: u64 = 1_024;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    query: QueryOptions,
    /// Continue the last radio
    #[arg(long, conflicts_with_all = ["words", "like", "unlike", "bpm", "seed"])]
    resume: bool,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run(Arguments { query, resume, common }: &Arguments) -> Result<ExitCode> {
    let library = common.open_library()?;
    let mut radio = match resume {
        true => library.resume_radio()?.context("there is no radio to resume")?,
        false => library.radio(&query.to_query(&library)?)?,
    };
    for number in 1.. {
        let Some(pick) = radio.next_track()? else {
            crate::picks::print_shortfall_note(&library, 0)?;
            break;
        };
        print_picks(std::slice::from_ref(&pick), number, common.is_json())?;
        let Some(feedback) = read_feedback(&mut io::stdin().lock())? else { break };
        radio.record_feedback(&pick.track.id, feedback)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Reports each line that is not feedback, and reads another. `None` at the end of the input.
fn read_feedback(input: &mut impl BufRead) -> io::Result<Option<Feedback>> {
    loop {
        let mut bytes = Vec::new();
        if input.take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        match String::from_utf8_lossy(&bytes).trim().to_lowercase().as_str() {
            "" => {}
            "played" => return Ok(Some(Feedback::Played)),
            "skipped" => return Ok(Some(Feedback::Skipped)),
            "favourite" | "favorite" => return Ok(Some(Feedback::Favourite)),
            "ban" => return Ok(Some(Feedback::Ban)),
            other => text::print_diagnostic(
                "error",
                &format!("expected played, skipped, favourite or ban; got {other:?}"),
            ),
        }
    }
}
