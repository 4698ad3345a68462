//! Detects the delimiter and the header of a CSV or TSV file, for imports and for the trainer.

use std::io::{self, BufReader, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::text::fold_text;

/// A header, a format's signature or the first data row must be within this many rows of the start.
pub const MAX_PREAMBLE_ROWS: usize = 20;
const HEAD_BYTES: u64 = 256 << 10;
/// In order of precedence: a comma is the likeliest to occur inside a field.
const DELIMITERS: [u8; 4] = *b"\t;,|";

/// The headings that a column may have, best first, in lower case without spaces or punctuation.
pub type CsvColumn = &'static [&'static str];

/// The delimiter and header of a table.
#[derive(Debug)]
pub struct CsvDialect {
    /// The field separator.
    pub delimiter: u8,
    /// The header's fields as written. Empty if the table has no header.
    pub headings: Vec<String>,
    /// The number of rows before the first data row.
    skipped_row_count: usize,
}

impl CsvDialect {
    /// The header is the first row with all the `required` columns. Without a header, the delimiter is
    /// the one for which `is_data` accepts the most rows, and the table starts at the first of them.
    /// Returns `None` if neither is found in `head`, which comes from [`read_csv_head`].
    pub fn detect(
        head: &[u8],
        required: &[CsvColumn],
        is_data: impl Fn(&ByteRecord, u8) -> bool,
    ) -> Option<Self> {
        let read_rows = |delimiter: u8| {
            let rows = create_reader(head, delimiter).into_byte_records();
            rows.map_while(Result::ok).take(MAX_PREAMBLE_ROWS).enumerate()
        };
        let with_header = DELIMITERS.into_iter().find_map(|delimiter| {
            let mut candidates = read_rows(delimiter).map(|(index, row)| Self {
                delimiter,
                headings: row.iter().map(|field| String::from_utf8_lossy(field).into()).collect(),
                skipped_row_count: index + 1,
            });
            candidates
                .find(|dialect| required.iter().all(|column| dialect.find_column(column).is_some()))
        });
        with_header.or_else(|| {
            let candidates = DELIMITERS.into_iter().filter_map(|delimiter| {
                let mut data_rows = read_rows(delimiter).filter(|(_, row)| is_data(row, delimiter));
                let (skipped_row_count, _) = data_rows.next()?;
                Some((
                    data_rows.count(),
                    Self { delimiter, headings: Vec::new(), skipped_row_count },
                ))
            });
            // `max_by_key` returns the last of equal elements.
            candidates.rev().max_by_key(|&(row_count, _)| row_count).map(|(_, dialect)| dialect)
        })
    }

    /// Returns the index of `column` in the header.
    #[must_use]
    pub fn find_column(&self, column: CsvColumn) -> Option<usize> {
        let normalise =
            |heading: &str| fold_text(heading).replace(|c: char| !c.is_alphanumeric(), "");
        column
            .iter()
            .find_map(|name| self.headings.iter().position(|heading| normalise(heading) == *name))
    }

    /// Returns a reader of `text` that is positioned at the first data row.
    ///
    /// # Errors
    /// If `text` cannot be read.
    pub fn open_reader<R: Read>(&self, text: R) -> io::Result<Reader<R>> {
        let (mut reader, mut record) = (create_reader(text, self.delimiter), ByteRecord::new());
        for _ in 0..self.skipped_row_count {
            reader.read_byte_record(&mut record)?;
        }
        Ok(reader)
    }
}

/// Reads as much of `text` as detection requires.
///
/// # Errors
/// If `text` cannot be read.
pub fn read_csv_head(text: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    text.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// Returns the 1-based line of `text` on which `record` starts. The reader's own count is too low
/// after a CR LF and after blank lines.
pub fn find_csv_line_number(text: impl Read, record: &ByteRecord) -> usize {
    let offset = record.position().map_or(0, csv::Position::byte);
    let bytes = BufReader::new(text).bytes().map_while(Result::ok).zip(0..);
    let before = bytes.take_while(|&(value, index)| index < offset || b"\r\n".contains(&value));
    1 + before.filter(|&(value, _)| value == b'\n').count()
}

fn create_reader<R: Read>(text: R, delimiter: u8) -> Reader<R> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect(text: &str) -> (char, usize) {
        let has_year =
            |row: &ByteRecord, _| row.get(3).is_some_and(|field| field.ends_with(b"2020"));
        let dialect = CsvDialect::detect(text.as_bytes(), &[&["artist"], &["date"]], has_year);
        let dialect = dialect.unwrap();
        (dialect.delimiter.into(), dialect.skipped_row_count)
    }

    #[test]
    fn other_delimiters_inside_fields_are_not_selected() {
        assert_eq!(detect("Title\nArtist;Album;Track;Date\nA, B, C, D;E;F;2020\n"), (';', 2));
        assert_eq!(detect("Artist,Album,Track,Date\nA;B;C;D,E,F,2020\n"), (',', 1));
        assert_eq!(detect("A;B;C;D,E,F,2020\nA,E,F,2020\n"), (',', 0));
        assert_eq!(detect("Title\nA, B, C, D\tE\tF\t2020\n"), ('\t', 1));
    }
}
