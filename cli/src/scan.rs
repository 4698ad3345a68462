use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use tunewhen::library::{ScanEvent, ScanOptions, ScanReport};

use crate::options::{LibraryOptions, ThreadOptions};
use crate::{json, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Directories to scan recursively
    #[arg(required = true, value_name = "DIR")]
    directories: Vec<PathBuf>,
    #[command(flatten)]
    threads: ThreadOptions,
    #[command(flatten)]
    common: LibraryOptions,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (library, progress) = (arguments.common.open_library()?, text::create_progress_bar(0));
    let observer = |event: ScanEvent| match event {
        ScanEvent::Progress { done, total } => progress.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        }),
        ScanEvent::Failed { track, failure } => {
            progress.suspend(|| {
                text::print_diagnostic("error", &format!("{track}: {}", failure.message))
            });
        }
        _ => {}
    };
    let thread_count = arguments.threads.get_count();
    let options =
        ScanOptions { threads: thread_count, observer: Some(&observer), ..ScanOptions::default() };
    let report = library.scan(&arguments.directories, options);
    progress.finish_and_clear();
    let report @ ScanReport { analysed, unchanged, moved, missing, failed, .. } = report?;
    if arguments.common.is_json() {
        json::print_record(&report)?;
    } else {
        writeln!(
            io::stdout(),
            "{analysed} analysed, {unchanged} unchanged, {moved} moved, {missing} missing, {failed} failed"
        )?;
    }
    Ok(crate::get_exit_code(failed > 0))
}
