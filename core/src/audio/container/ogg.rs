//! Finds an Ogg page by its time, from pages' headers alone (RFC 3533, section 6).
//!
//! Symphonia bisects with whole pages, and over seven seeks reads most of a track. So it is shown
//! the stream's headers and then a later page, as if that were a recording of a broadcast.

use std::iter::successors;
use std::ops::Range;

use crate::audio::source::Source;
use crate::audio::splice::Segment;

const CAPTURE_PATTERN: &[u8] = b"OggS\0";
/// A page's header, before the lengths of its segments.
const FIXED_BYTES: usize = 27;
const MAX_PAGE_BYTES: u64 = 65_307;
const SEARCH_BYTES: usize = 4 << 10;
/// Of pages with no time, such as the headers. Those are parsed again at each seek, which would
/// save nothing with a large cover in them.
const MAX_RUN_BYTES: u64 = 64 << 10;
/// After this many guesses the bit rate is too uneven to interpolate, and the search bisects.
const MAX_GUESSES: usize = 8;
const ORDER_CHECKS: u64 = 6;

#[derive(Clone, Copy)]
struct Page {
    start: u64,
    end: u64,
    serial: u32,
    /// The samples up to the last packet that ends in it, or −1 if none does.
    granule: i64,
}

impl Page {
    fn read_at(source: &dyn Source, start: u64) -> Option<Self> {
        let header = source.read_bytes(start, FIXED_BYTES + 255).ok()?;
        let (fixed, rest) = header.split_first_chunk::<FIXED_BYTES>()?;
        let lengths =
            rest.get(..fixed[26].into()).filter(|_| fixed.starts_with(CAPTURE_PATTERN))?;
        let body_bytes: usize = lengths.iter().map(|&length| usize::from(length)).sum();
        Some(Self {
            start,
            end: start + (FIXED_BYTES + lengths.len() + body_bytes) as u64,
            serial: u32::from_le_bytes(*fixed[14..].first_chunk()?),
            granule: i64::from_le_bytes(*fixed[6..].first_chunk()?),
        })
    }

    /// The first from `position` on that has a time.
    fn find_timed(source: &dyn Source, position: u64) -> Option<Self> {
        let reach = position..position + MAX_PAGE_BYTES;
        let first = reach.step_by(SEARCH_BYTES).find_map(|start| {
            let bytes = source.read_bytes(start, SEARCH_BYTES + CAPTURE_PATTERN.len()).ok()?;
            Some(start + memchr::memmem::find(&bytes, CAPTURE_PATTERN)? as u64)
        })?;
        Self::iterate_from(source, first).find(|page| page.granule >= 0)
    }

    fn iterate_from(source: &dyn Source, start: u64) -> impl Iterator<Item = Self> {
        successors(Self::read_at(source, start), |page| Self::read_at(source, page.end))
            .take_while(move |page| page.start - start <= MAX_RUN_BYTES)
    }
}

/// A file of one stream, or the first link of a chain.
pub(super) struct Pages<'a> {
    source: &'a dyn Source,
    contents: Range<u64>,
    headers_end: u64,
    first_timed: Page,
}

impl<'a> Pages<'a> {
    /// `None` if its headers are large or damaged.
    pub(crate) fn open(source: &'a dyn Source, contents: Range<u64>) -> Option<Self> {
        let mut headers_end = contents.start;
        let first_timed = Page::iterate_from(source, contents.start).find(|page| {
            headers_end = if page.granule == 0 { page.end } else { headers_end };
            page.granule > 0
        })?;
        Some(Self { source, contents, headers_end, first_timed })
    }

    /// Whether the granule positions increase, at a few offsets. Joined files can share a serial number,
    /// and then appear to be the last of them alone.
    pub(crate) fn are_in_order(&self) -> bool {
        let step = (self.contents.end - self.contents.start) / ORDER_CHECKS;
        let offsets = (1..ORDER_CHECKS).map(|index| self.contents.start + index * step);
        let offsets = offsets.chain([self.contents.end.saturating_sub(MAX_PAGE_BYTES)]);
        let mut pages: Vec<Page> =
            offsets.filter_map(|offset| Page::find_timed(self.source, offset)).collect();
        pages.sort_by_key(|page| page.start);
        pages.is_sorted_by_key(|page| page.granule)
    }

    /// The stream from the last page that ends by `granule`, if any does. `last_granule` is a hint.
    pub(crate) fn get_segments_from(&self, granule: i64, last_granule: i64) -> Vec<Segment> {
        let mut low = self.first_timed;
        if low.granule > granule {
            return vec![Segment::File(self.contents.clone())];
        }
        let (mut high_start, mut high_granule) = (self.contents.end, last_granule);
        for guesses in 0.. {
            let Some(span) = high_start.checked_sub(low.end).filter(|&span| span > 0) else {
                break;
            };
            let share = (granule - low.granule) as f64 / (high_granule as f64 - low.granule as f64);
            let share = if guesses < MAX_GUESSES { share.clamp(0.0, 1.0) } else { 0.5 };
            // The target page starts one or two pages before the time.
            let ahead = ((span as f64 * share) as u64).saturating_sub(2 * (low.end - low.start));
            let guess = low.end + ahead;
            let page =
                Page::find_timed(self.source, guess).filter(|page| page.serial == low.serial);
            match page {
                Some(page) if page.granule <= granule => low = page,
                _ => (high_start, high_granule) = (guess, page.map_or(high_granule, |p| p.granule)),
            }
        }
        let ranges = [self.contents.start..self.headers_end, low.start..self.contents.end];
        ranges.map(Segment::File).into()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;
    use crate::Job;
    use crate::audio::source::with_source;

    /// Appends a page, and returns where it starts.
    fn add_page(file: &mut Vec<u8>, serial: u32, granule: i64, segments: u8) -> u64 {
        let start = file.len() as u64;
        file.extend(
            [CAPTURE_PATTERN, &[0], &granule.to_le_bytes(), &serial.to_le_bytes()].concat(),
        );
        file.extend([&[0; 8][..], &[segments], &vec![200; segments.into()]].concat());
        file.resize(file.len() + 200 * usize::from(segments), 0);
        start
    }

    #[test]
    fn last_page_by_a_time_is_found_however_uneven_the_stream() {
        for seed in 0..40 {
            let (mut random, mut file) = (fastrand::Rng::with_seed(seed), Vec::new());
            for granule in [0, -1, 0] {
                add_page(&mut file, 1, granule, 2);
            }
            let (headers_end, mut granule, mut timed) = (file.len() as u64, 0, Vec::new());
            for _ in 0..4 {
                let (most_segments, most_samples) = (1 << random.u8(..8), 1 << random.u8(..20));
                for _ in 0..random.usize(1..50) {
                    if random.bool() {
                        add_page(&mut file, 1, -1, random.u8(..=most_segments));
                    }
                    granule += random.i64(1..=most_samples);
                    timed.push((
                        granule,
                        add_page(&mut file, 1, granule, random.u8(..=most_segments)),
                    ));
                }
            }
            for granule in 0..random.i64(0..200) {
                add_page(&mut file, 2, granule, 9);
            }
            let len = file.len() as u64;
            let search = |source: &dyn Source| {
                let pages = Pages::open(source, 0..len).unwrap();
                for &(target, start) in &timed {
                    let segments = pages.get_segments_from(target, granule);
                    let [Segment::File(headers), Segment::File(rest)] = &segments[..] else {
                        panic!()
                    };
                    assert_eq!([headers, rest], [&(0..headers_end), &(start..len)], "seed {seed}");
                }
                Ok(())
            };
            with_source(Cursor::new(file), &Job::default(), search).unwrap();
        }
    }
}
