//! Decodes each file argument, and compares every sample with ffmpeg's.

use std::env;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use tunewhen::PcmEncoding;
use tunewhen::internal::read_samples;

/// The maximum error power, relative to the signal power.
const MAX_ERROR_DB: f64 = -60.0;

fn main() {
    for path in env::args_os().skip(1) {
        println!("{}\t{}", compare_with_ffmpeg(path.as_ref()), path.display());
    }
}

fn compare_with_ffmpeg(path: &Path) -> String {
    let (mut actual, mut expected, mut formats) = (Vec::new(), Vec::new(), Vec::new());
    let read_result = File::open(path).map_err(Into::into).and_then(|file| {
        read_samples(file, |format, samples| {
            formats.push(format);
            actual.extend_from_slice(samples);
            Ok(())
        })
    });
    formats.dedup();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-nostdin", "-v", "quiet", "-i"]).arg(path).args(["-f", "f32le", "-"]);
    PcmEncoding::F32.decode(&ffmpeg.output().expect("ffmpeg").stdout, &mut expected);
    let format = match (read_result, &formats[..]) {
        (Err(error), _) if expected.is_empty() => return format!("both refuse\t{error}"),
        (Err(error), _) => return format!("refused\t{error}"),
        (_, []) if expected.is_empty() => return "same\tno samples".into(),
        _ if expected.is_empty() => return "not compared\tffmpeg gives nothing".into(),
        (_, [format]) => format,
        _ => return format!("not compared\tit has {} formats in turn", formats.len()),
    };
    let sample_pairs = actual.iter().zip(&expected).filter(|(_, expected)| expected.is_finite());
    // ffmpeg clips samples that some decoders leave above full scale.
    let clipped =
        sample_pairs.map(|pair| <[_; 2]>::from(pair).map(|x| f64::from(x.clamp(-1.0, 1.0))));
    let (error, signal) =
        clipped.fold((0.0, 1e-30), |(e, s), [a, b]| (e + (a - b).powi(2), s + b * b));
    let error_db = 10.0 * (error / signal).log10();
    let extra_s = format.duration_s(actual.len() as u64) - format.duration_s(expected.len() as u64);
    // A frame or two at the end is the encoder's padding, or was truncated.
    let is_same = error_db < MAX_ERROR_DB && extra_s.abs() < 0.1;
    format!("{}\t{error_db:.0} dB, {extra_s:+.3} s", if is_same { "same" } else { "differs" })
}
