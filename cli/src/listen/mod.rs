mod microphone;
mod raw;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use tunewhen::{Moment, PcmFormat};

use crate::json::{self, Record};
use crate::options::CommonOptions;
use crate::text;
use microphone::Microphone;
use raw::{RawFormat, RawInput};

#[derive(clap::Args)]
pub struct Arguments {
    /// Read PCM from standard input instead, as in s16le:44100:2 or f32le:48000:1
    #[arg(long, value_name = "ENCODING:RATE:CHANNELS")]
    raw: Option<RawFormat>,
    /// The input device whose name or id contains this [default: the system's default input]
    #[arg(long, value_name = "NAME", conflicts_with = "raw")]
    device: Option<String>,
    /// Stop after this many seconds of audio
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
    /// Add the smoothed embedding
    #[arg(long, requires = "json")]
    embedding: bool,
    #[command(flatten)]
    common: CommonOptions,
}

/// A source of live audio.
trait Input {
    fn get_format(&self) -> PcmFormat;

    /// Blocks until it has stored interleaved samples in `samples`. Returns false at end of stream.
    fn read(&mut self, samples: &mut Vec<f32>) -> Result<bool>;
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let tagger = arguments.common.create_tagger()?;
    let mut input: Box<dyn Input> = match arguments.raw {
        Some(format) => Box::new(RawInput::new(format)),
        None => Box::new(Microphone::open(arguments.device.as_deref())?),
    };
    let format = input.get_format();
    let samples_per_s = u64::from(format.sample_rate_hz) * format.channels as u64;
    let mut remaining_sample_count =
        arguments.seconds.map_or(u64::MAX, |s| u64::from(s) * samples_per_s);
    let (mut live, mut samples) = (tagger.live(format)?, Vec::new());
    while remaining_sample_count > 0 && input.read(&mut samples)? {
        samples.truncate(remaining_sample_count.try_into().unwrap_or(usize::MAX));
        remaining_sample_count -= samples.len() as u64;
        print_moments(arguments, &live.push(&samples)?)?;
    }
    print_moments(arguments, &live.finish()?)?;
    Ok(ExitCode::SUCCESS)
}

fn print_moments(arguments: &Arguments, moments: &[Moment]) -> io::Result<()> {
    moments.iter().try_for_each(|moment| {
        if arguments.common.json {
            json::print_record(&Record::from_moment(moment, arguments.embedding))
        } else {
            writeln!(io::stdout(), "{}", text::format_moment(moment))
        }
    })
}
