//! Chooses and reads the windows that represent a track, from any decoder.

use super::{Chunk, Decoder};
use crate::frontend::{FAINT_DB, FrontEnd, FrontEndSettings, Window, WindowSink};
use crate::{Job, Kernel, Result};

/// Decoded and discarded before an excerpt. It refills MP3's bit reservoir, and exceeds the 80 ms
/// that Opus needs (RFC 7845, section 4.6).
pub(super) const PREROLL_S: f64 = 0.1;
/// Excerpts that would cover more of a track than this save too little.
const MAX_SHARE_COVERED: f64 = 0.75;
/// If any excerpt is silent, this many times as many are tried before the whole is read.
const RETRY_EXCERPT_MULTIPLIER: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub settings: &'a FrontEndSettings,
    /// `None` reads it all.
    pub excerpts: Option<usize>,
    pub kernel: Kernel,
    pub job: &'a Job,
}

impl Plan<'_> {
    /// Returns how much audio there was, if all of it was read.
    pub(super) fn read(self, decoder: &mut dyn Decoder, sink: WindowSink) -> Result<Option<f64>> {
        let duration_s = decoder.duration_s().filter(|duration_s| duration_s.is_finite());
        let mut window_reader =
            WindowReader { decoder, plan: self, duration_s, front_end: None, samples: Vec::new() };
        if let Some((excerpt_count, duration_s)) = self.excerpts.zip(duration_s) {
            for count in [excerpt_count, RETRY_EXCERPT_MULTIPLIER * excerpt_count] {
                let Some(starts_s) = self.list_starts_s(count, duration_s) else { break };
                let windows = starts_s.map(|start_s| window_reader.read_excerpt(start_s));
                let Some(windows) = windows.collect::<Result<Option<Vec<_>>>>()? else { break };
                if count_audible(&windows) >= excerpt_count {
                    let mut each = windows.into_iter();
                    return each
                        .try_for_each(|window| self.job.check().and_then(|()| sink(window)))
                        .map(|()| None);
                }
            }
        }
        window_reader.seek(0.0)?;
        let mut found_s = 0.0;
        while let Some(chunk_s) = window_reader.push_next(0.0, sink)? {
            found_s += chunk_s;
        }
        window_reader.front_end.map_or(Ok(()), |mut front_end| front_end.finish(sink))?;
        Ok(Some(found_s))
    }

    /// One window in the middle of each of `count` equal parts, if the track is long enough.
    fn list_starts_s(self, count: usize, duration_s: f64) -> Option<impl Iterator<Item = f64>> {
        let (window_s, part_s) = (self.settings.window_s(), duration_s / count as f64);
        let fits = |start_s: &f64| start_s + count as f64 * window_s <= duration_s;
        let (first_s, step_s) = match self.settings.first_excerpt_s.filter(fits) {
            Some(first_s) => (first_s, window_s),
            None if window_s <= MAX_SHARE_COVERED * part_s => ((part_s - window_s) / 2.0, part_s),
            None => return None,
        };
        Some((0..count).map(move |part| first_s + part as f64 * step_s))
    }
}

fn count_audible(windows: &[Window]) -> usize {
    let levels_db = windows.iter().filter(|window| window.mels.is_some()).map(Window::level_db);
    let floor_db = levels_db.clone().fold(f32::NEG_INFINITY, f32::max) - FAINT_DB;
    levels_db.filter(|&level_db| level_db >= floor_db).count()
}

struct WindowReader<'a> {
    decoder: &'a mut dyn Decoder,
    plan: Plan<'a>,
    duration_s: Option<f64>,
    /// Made at the first chunk, which is what tells the format.
    front_end: Option<FrontEnd>,
    samples: Vec<f32>,
}

impl WindowReader<'_> {
    fn seek(&mut self, time_s: f64) -> Result<()> {
        self.front_end.iter_mut().for_each(FrontEnd::reset);
        self.decoder.seek(time_s)
    }

    /// `None` if the audio ends first.
    fn read_excerpt(&mut self, start_s: f64) -> Result<Option<Window>> {
        self.seek((start_s - PREROLL_S).max(0.0))?;
        let mut excerpt = None;
        loop {
            let pushed = self.push_next(start_s, &mut |window| {
                excerpt.get_or_insert(Window { start_s, ..window });
                Ok(())
            })?;
            if excerpt.is_some() || pushed.is_none() {
                return Ok(excerpt);
            }
        }
    }

    /// Pushes what the next chunk holds from `from_s` on, and returns the chunk's length.
    fn push_next(&mut self, from_s: f64, sink: WindowSink) -> Result<Option<f64>> {
        let Plan { settings, job, kernel, .. } = self.plan;
        job.check()?;
        let Some(Chunk { format, start_s }) = self.decoder.read(&mut self.samples)? else {
            return Ok(None);
        };
        job.advance(self.duration_s.map_or(0.0, |duration_s| start_s / duration_s));
        FrontEnd::for_format(&mut self.front_end, settings, format, kernel, sink)?
            .push(format.skip(&self.samples, from_s - start_s), sink)?;
        Ok(Some(format.duration_s(self.samples.len() as u64)))
    }
}
