//! Last.fm histories as CSV. Last.fm has no export of its own, so layouts vary with the tool.

use std::fmt::Display;

use csv::{ByteRecord, StringRecord};
use jiff::tz::TimeZone;

use super::entry::{Entry, ImportedPlay, PlaySink, create_line_error};
use super::source::TextSource;
use super::time::{SLASHED_DATES, parse_with_order};
use crate::csv_dialect::{CsvColumn, CsvDialect, find_csv_line_number, read_csv_head};
use crate::{Error, Result};

const ARTIST: CsvColumn = &["artist", "artistname"];
const TITLE: CsvColumn = &["track", "title", "trackname", "song", "name"];
const TIME: CsvColumn = &["uts", "timestamp", "utctime", "datetime", "playedat", "date", "time"];

/// `has_slashes` is false if the text has no `/`, which saves a pass.
pub(super) fn read_plays(source: &TextSource, has_slashes: bool, sink: PlaySink) -> Result<()> {
    let head = read_csv_head(source.open()?)?;
    let dialect = CsvDialect::detect(&head, &[ARTIST, TITLE, TIME], |row, _| is_play(row));
    let dialect = dialect.ok_or_else(|| {
        Error::Unsupported(
            "not a known playlist or history: a CSV needs artist, track and time columns".into(),
        )
    })?;
    let [artist_index, title_index, time_index] = [(ARTIST, 0), (TITLE, 2), (TIME, 3)]
        .map(|(column, default_index)| dialect.find_column(column).unwrap_or(default_index));
    let for_each_row = |visit: &mut dyn FnMut(&StringRecord) -> Result<()>| -> Result<()> {
        let (mut reader, mut row) = (dialect.open_reader(source.open()?)?, StringRecord::new());
        while reader.read_record(&mut row).map_err(|error| Error::Io(error.into()))? {
            if row.iter().any(|field| !field.trim().is_empty()) {
                visit(&row)?;
            }
        }
        Ok(())
    };
    // One date past the 12th shows whether the day or the month comes first in all of them.
    let mut date_orders = SLASHED_DATES.to_vec();
    if has_slashes {
        for_each_row(&mut |row| {
            if let Some(time) = row.get(time_index).filter(|time| time.contains('/')) {
                date_orders
                    .retain(|order| parse_with_order(time, &TimeZone::UTC, &[order]).is_ok());
            }
            Ok(())
        })?;
    }
    if date_orders.is_empty() {
        date_orders.extend(SLASHED_DATES);
    }
    let (mut has_rows, mut has_times) = (false, false);
    for_each_row(&mut |row| {
        let create_error = |cause: &dyn Display| match source.open() {
            Ok(text) => create_line_error(find_csv_line_number(text, row.as_byte_record()), cause),
            Err(error) => error,
        };
        let get_field =
            |index: usize| row.get(index).ok_or_else(|| create_error(&"too few columns"));
        let time = get_field(time_index)?.trim();
        let entry = Entry::from_names(get_field(artist_index)?, get_field(title_index)?);
        has_rows = true;
        // The track that was playing during the export has no time yet.
        if time.is_empty() {
            return Ok(());
        }
        has_times = true;
        let at = parse_with_order(time, &TimeZone::UTC, &date_orders)
            .map_err(|error| create_error(&error))?;
        sink(ImportedPlay { entry, at, skipped: false })
    })?;
    if has_rows && !has_times {
        return Err(Error::Damaged("no row has a time".into()));
    }
    Ok(())
}

/// Whether `row` fits the layout that has no header: artist, album, track and time.
fn is_play(row: &ByteRecord) -> bool {
    let has_time = row
        .get(3)
        .is_some_and(|field| field.iter().filter(|byte| byte.is_ascii_digit()).count() >= 8);
    has_time && row.iter().skip(4).all(|field| field.trim_ascii().is_empty())
}
