mod inputs;
mod ordered;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use tunewhen::library::TrackId;
use tunewhen::personal::Personaliser;
use tunewhen::{Analysis, Coverage, Library, Options, Outcome};

use crate::json::{self, Record};
use crate::options::{LibraryOptions, ThreadOptions};
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// Audio files, directories to search, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Read all of each track, not just excerpts
    #[arg(long)]
    whole: bool,
    /// Add a result for each window; implies --whole
    #[arg(long)]
    timeline: bool,
    /// Add each track's embedding
    #[arg(long)]
    embedding: bool,
    /// Score with the library's user profile, not from the audio alone
    #[arg(long)]
    personal: bool,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let tagger = arguments.common.base.create_tagger()?;
    let library = arguments
        .personal
        .then(|| arguments.common.open_library_with(tagger.clone()))
        .transpose()?;
    let personaliser = library.as_ref().map(Library::personaliser).transpose()?;
    let whole = arguments.whole || arguments.timeline;
    let coverage = if whole { Coverage::Whole } else { Coverage::Excerpts };
    let options = Options { coverage, timeline: arguments.timeline, job: None };
    let thread_count = arguments.threads.get_count();

    let inputs = inputs::expand_paths(&arguments.paths);
    let progress = text::create_progress_bar(inputs.len());
    let mut exit_code = ExitCode::SUCCESS;
    let tag_input = |input: inputs::Input| {
        let (name, id) = (input.get_name(), input.get_track_id());
        let result = input.tag(&tagger, options).and_then(|mut analysis| {
            personaliser.iter().try_for_each(|personaliser| {
                personalise_analysis(personaliser, &mut analysis, &id)
            })?;
            Ok(analysis)
        });
        (name, result)
    };
    let print_result =
        ordered::for_each(inputs.into_iter(), thread_count, tag_input, |(path, result)| {
            if result.is_err() {
                exit_code = ExitCode::FAILURE;
            }
            progress.inc(1);
            progress.suspend(|| print_track(arguments, &path, &result))
        });
    progress.finish_and_clear();
    Ok(print_result.map(|()| exit_code)?)
}

fn personalise_analysis(
    personaliser: &Personaliser,
    analysis: &mut Analysis,
    id: &TrackId,
) -> tunewhen::Result<()> {
    let moments = analysis.timeline.iter_mut().map(|moment| (&mut moment.outcome, None));
    for (outcome, id) in moments.chain([(&mut analysis.outcome, Some(id))]) {
        if let Outcome::Tagged(tagging) = outcome {
            *tagging = personaliser.score(&tagging.embedding, id)?;
        }
    }
    Ok(())
}

fn print_track(
    arguments: &Arguments,
    path: &str,
    result: &tunewhen::Result<Analysis>,
) -> io::Result<()> {
    match result {
        Err(error) => text::print_diagnostic("error", &format!("{path}: {error}")),
        Ok(Analysis { truncated: true, duration_s, .. }) => {
            text::print_diagnostic(
                "warning",
                &format!(
                    "{path}: the file is truncated; tagged the {duration_s:.1} s that are present"
                ),
            );
        }
        Ok(_) => {}
    }
    if arguments.common.is_json() {
        return json::print_record(&Record::from_track(path, result, arguments.embedding));
    }
    let Ok(analysis) = result else { return Ok(()) };
    let mut out = BufWriter::new(io::stdout());
    text::write_track(&mut out, path, analysis)?;
    if let Some(tagging) = analysis.outcome.tagging().filter(|_| arguments.embedding) {
        writeln!(out, "  embedding {:.4?}\n", tagging.embedding)?;
    }
    out.flush()
}
