//! Implicit feedback (plays) and explicit feedback (ratings), as a sparse user-by-song matrix.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;
use tunewhen::import::parse_time;
use tunewhen::internal::CsvColumn;

use crate::io::embeddings::{Ids, intern_id};
use crate::io::table::{SONG, Table, USER};

const COUNT: CsvColumn = &["count", "plays", "playcount", "listens", "weight"];
const RATING: CsvColumn = &["rating", "score", "stars"];
const TIME: CsvColumn = &["lastplayed", "playedat", "timestamp", "datetime", "time", "date"];
const DAY_S: f64 = 86_400.0;

pub(crate) struct Feedback {
    pub users: Ids,
    pub songs: Ids,
    pub by_user: SparseMatrix,
}

/// A matrix in compressed sparse row format.
pub(crate) struct SparseMatrix {
    starts: Vec<usize>,
    entries: Vec<(u32, f32)>,
}

#[derive(Clone, Copy)]
struct Event {
    user: u32,
    song: u32,
    value: f32,
    /// Days since the Unix epoch. NaN if the row has no time.
    day: f32,
}

impl Feedback {
    /// Each pair's plays are added up, and halved for each `half_life_days` between the last of them
    /// and the newest play in the file.
    pub(crate) fn read_plays(path: &Path, half_life_days: f32) -> Result<Self> {
        let table = Table::open(path, &[USER, SONG], |row| row.parse_number(2).is_ok())?;
        let (count, time) =
            (table.get_optional_column(COUNT, 2), table.get_optional_column(TIME, 3));
        let unused_column_count = table
            .get_headings()
            .iter()
            .filter(|heading| !heading.is_empty())
            .count()
            .saturating_sub(2 + usize::from(time.is_some()));
        if count.is_none() && unused_column_count > 0 {
            ensure!(
                time.is_some(),
                "{}: expected a count column ({COUNT:?}) or a time column; got headings {:?}",
                path.display(),
                table.get_headings()
            );
            eprintln!("{} has no column of counts, so each row is one play", path.display());
        }
        let (users, songs, events) = read_events(table, |row| {
            let may_have_thousands_separator =
                |text: &str| text.rsplit_once(['.', ',']).is_some_and(|(_, end)| end.len() == 3);
            if let Some(text) = row.get(count).filter(|text| may_have_thousands_separator(text)) {
                bail!("`count` must have no thousands separator; got the ambiguous value {text:?}");
            }
            let plays = row.parse_optional_number(count)?.unwrap_or(1.0);
            ensure!(
                (0.0..1e12).contains(&plays),
                "`count` must be at least 0 and below 1e12; got {plays}"
            );
            let parse_since_epoch =
                |text: &str| anyhow::Ok(parse_time(text)?.duration_since(std::time::UNIX_EPOCH)?);
            let timestamp = row.get(time).map(|text| parse_since_epoch(&text)).transpose()?;
            Ok((
                plays as f32,
                timestamp.map_or(f32::NAN, |time| (time.as_secs_f64() / DAY_S) as f32),
            ))
        })?;
        let newest_day = events.iter().map(|event| event.day).fold(f32::NAN, f32::max);
        let by_user = SparseMatrix::from_events(events, users.len(), |pair_events| {
            let last_day = pair_events.iter().map(|event| event.day).fold(f32::NAN, f32::max);
            let decay = 0.5f32.powf((newest_day - last_day).max(0.0) / half_life_days);
            decay * pair_events.iter().map(|event| event.value).sum::<f32>()
        });
        Ok(Self { users, songs, by_user })
    }

    /// A pair that was rated several times has their mean.
    pub(crate) fn read_ratings(path: &Path) -> Result<Self> {
        let table = Table::open(path, &[USER, SONG, RATING], |row| row.parse_number(2).is_ok())?;
        let rating = table.get_required_column(RATING, 2);
        let (users, songs, events) =
            read_events(table, |row| Ok((row.parse_number(rating)? as f32, f32::NAN)))?;
        let mean = |pair_events: &[Event]| {
            pair_events.iter().map(|event| event.value).sum::<f32>() / pair_events.len() as f32
        };
        Ok(Self { by_user: SparseMatrix::from_events(events, users.len(), mean), users, songs })
    }
}

fn read_events(
    table: Table,
    parse_value_and_day: impl Fn(&crate::io::table::Row) -> Result<(f32, f32)>,
) -> Result<(Ids, Ids, Vec<Event>)> {
    let (user, song) = (table.get_required_column(USER, 0), table.get_required_column(SONG, 1));
    let (mut users, mut songs, mut events) = (Ids::default(), Ids::default(), Vec::new());
    table.for_each(|row| {
        let (user, song) = (
            intern_id(&mut users, &row.get_text(user)?),
            intern_id(&mut songs, &row.get_text(song)?),
        );
        let (value, day) = parse_value_and_day(row)?;
        events.push(Event { user, song, value, day });
        Ok(())
    })?;
    Ok((users, songs, events))
}

impl SparseMatrix {
    fn from_events(mut events: Vec<Event>, rows: usize, merge: impl Fn(&[Event]) -> f32) -> Self {
        // The value is part of the sort key, so that the summation order is deterministic.
        events.par_sort_unstable_by_key(|event| (event.user, event.song, event.value.to_bits()));
        let pairs = events.chunk_by(|a, b| (a.user, a.song) == (b.user, b.song));
        Self::from_entries(
            rows,
            pairs.map(|pair_events| (pair_events[0].user, pair_events[0].song, merge(pair_events))),
        )
    }

    /// From rows, columns and values, in any order.
    pub(crate) fn from_entries(
        rows: usize,
        triples: impl Iterator<Item = (u32, u32, f32)> + Clone,
    ) -> Self {
        let mut starts = vec![0; rows + 2];
        triples.clone().for_each(|(row, ..)| starts[row as usize + 2] += 1);
        (2..starts.len()).for_each(|offset| starts[offset] += starts[offset - 1]);
        let mut entries = vec![(0, 0.0); starts[rows + 1]];
        for (row, column, value) in triples {
            let next_index = &mut starts[row as usize + 1];
            entries[*next_index] = (column, value);
            *next_index += 1;
        }
        starts.pop();
        Self { starts, entries }
    }

    pub(crate) fn row_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(crate) fn row(&self, row: usize) -> &[(u32, f32)] {
        &self.entries[self.starts[row]..self.starts[row + 1]]
    }

    pub(crate) fn values_mut(&mut self) -> impl ExactSizeIterator<Item = &mut f32> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    /// The transpose, with only the rows that `include_row` accepts.
    pub(crate) fn transpose(
        &self,
        columns: usize,
        include_row: impl Fn(usize) -> bool + Copy,
    ) -> Self {
        let rows = (0..self.row_count()).filter(move |&row| include_row(row));
        Self::from_entries(
            columns,
            rows.flat_map(|row| {
                self.row(row).iter().map(move |&(column, value)| (column, row as u32, value))
            }),
        )
    }
}

#[test]
fn plays_are_summed_and_decay_from_the_latest() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read_rows = |text: &str| {
        std::fs::write(&file, text).unwrap();
        let by_user = Feedback::read_plays(file.path(), 10.0).unwrap().by_user;
        (0..by_user.row_count()).map(|user| by_user.row(user).to_vec()).collect::<Vec<_>>()
    };
    let log = "user,song,time\na,x,2020-01-01T00:00Z\nb,y,2020-01-21T00:00Z\na,x,2020-01-11T00:00Z\nb,x,2020-01-01T00:00Z";
    assert_eq!(read_rows(log), [vec![(0, 1.0)], vec![(0, 0.25), (1, 1.0)]]);
    assert_eq!(read_rows("a\tx\t3\na\ty\t1\na\tx\t4\n"), [[(0, 7.0), (1, 1.0)]]);
}
