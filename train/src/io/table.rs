//! Streams CSV and TSV files, detecting the dialect and the header. Errors name the file and line.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use csv::{ByteRecord, Reader, Writer};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tunewhen::internal::{
    CsvColumn, CsvDialect, MAX_PREAMBLE_ROWS, find_csv_line_number, read_csv_head,
};

use crate::io::files::write_file;

pub(crate) const USER: CsvColumn = &["userid", "user", "listener", "listenerid"];
pub(crate) const SONG: CsvColumn =
    &["songid", "trackid", "trackuri", "song", "track", "itemid", "item"];
pub(crate) const ARTIST: CsvColumn = &["artist", "artistname"];

pub(crate) struct Table {
    path: PathBuf,
    reader: Reader<Box<dyn Read>>,
    dialect: CsvDialect,
}

pub(crate) struct Row<'a> {
    record: &'a ByteRecord,
    has_decimal_commas: bool,
}

impl Table {
    /// The header is the first row with all the `required` columns. A file with none starts at the
    /// first row that `is_data` accepts.
    pub(crate) fn open(
        path: &Path,
        required: &[CsvColumn],
        is_data: impl Fn(&Row) -> bool,
    ) -> Result<Self> {
        Self::find_start(path, required, is_data).with_context(|| path.display().to_string())
    }

    fn find_start(
        path: &Path,
        required: &[CsvColumn],
        is_data: impl Fn(&Row) -> bool,
    ) -> Result<Self> {
        let mut text = open_text(path)?;
        let head = read_csv_head(&mut text)?;
        let is_data = |record: &ByteRecord, delimiter: u8| is_data(&Row::new(record, delimiter));
        let Some(dialect) = CsvDialect::detect(&head, required, is_data) else {
            let names: Vec<&str> = required.iter().map(|column| column[0]).collect();
            bail!(
                "expected a header with {} in the first {MAX_PREAMBLE_ROWS} rows",
                names.join(", ")
            );
        };
        // `path` can be a pipe, so it is not opened again.
        let text: Box<dyn Read> = Box::new(Cursor::new(head).chain(text));
        Ok(Self { path: path.into(), reader: dialect.open_reader(text)?, dialect })
    }

    /// The header's fields. Empty if the file has no header.
    pub(crate) fn get_headings(&self) -> Vec<String> {
        let headings = self.dialect.headings.iter();
        headings
            .map(|text| String::from_utf8_lossy(unescape_formula(text.as_bytes())).into())
            .collect()
    }

    pub(crate) fn find_column(&self, column: CsvColumn) -> Option<usize> {
        self.dialect.find_column(column)
    }

    /// A required column, which is at `default_index` if there is no header.
    pub(crate) fn get_required_column(&self, column: CsvColumn, default_index: usize) -> usize {
        self.find_column(column).unwrap_or(default_index)
    }

    /// The same for a column that may be absent.
    pub(crate) fn get_optional_column(
        &self,
        column: CsvColumn,
        default_index: usize,
    ) -> Option<usize> {
        if self.dialect.headings.is_empty() {
            Some(default_index)
        } else {
            self.find_column(column)
        }
    }

    /// Calls `visit` on each row, skipping empty ones.
    pub(crate) fn for_each(mut self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let (mut record, mut row_count, path) = (ByteRecord::new(), 0, self.path.display());
        while self.reader.read_byte_record(&mut record).with_context(|| path.to_string())? {
            let row = Row::new(&record, self.dialect.delimiter);
            let last_column =
                (0..record.len()).rfind(|&column| !record[column].trim_ascii().is_empty());
            let Some(last_column) = last_column else { continue };
            let mut check_and_visit = || {
                let column_count = self.dialect.headings.len();
                ensure!(
                    column_count == 0 || last_column < column_count,
                    "{} fields; expected at most {column_count}, one for each heading",
                    last_column + 1
                );
                visit(&row)
            };
            let find_line_number =
                || open_text(&self.path).map_or(0, |text| find_csv_line_number(text, &record));
            check_and_visit().with_context(|| format!("{path}, line {}", find_line_number()))?;
            row_count += 1;
        }
        ensure!(row_count > 0, "{path} has no rows; expected at least 1");
        Ok(())
    }
}

/// Opens `path` as UTF-8, transcoding it if it has a UTF-16 byte order mark.
fn open_text(path: &Path) -> Result<impl Read + use<>> {
    let file = File::open(path)?;
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

impl<'a> Row<'a> {
    fn new(record: &'a ByteRecord, delimiter: u8) -> Self {
        Self { record, has_decimal_commas: delimiter == b';' }
    }

    #[cfg(any(feature = "torch", test))]
    pub(crate) fn fields(&self) -> impl Iterator<Item = Cow<'a, str>> + use<'a> {
        self.record.iter().map(|field| String::from_utf8_lossy(unescape_formula(field)))
    }

    /// `None` if it is absent or empty.
    pub(crate) fn get(&self, column: impl Into<Option<usize>>) -> Option<Cow<'a, str>> {
        let field = unescape_formula(self.record.get(column.into()?)?);
        (!field.is_empty()).then(|| String::from_utf8_lossy(field))
    }

    pub(crate) fn get_text(&self, column: usize) -> Result<Cow<'a, str>> {
        self.get(column)
            .with_context(|| format!("column {} is empty; expected a value", column + 1))
    }

    pub(crate) fn parse_number(&self, column: usize) -> Result<f64> {
        let text = self.get_text(column)?;
        let number =
            if self.has_decimal_commas { text.replace(',', ".").parse() } else { text.parse() };
        let number = number.ok().filter(|number: &f64| number.is_finite());
        number
            .with_context(|| format!("{text:?} in column {}: expected a finite number", column + 1))
    }

    pub(crate) fn parse_optional_number(&self, column: Option<usize>) -> Result<Option<f64>> {
        column
            .filter(|&column| self.get(column).is_some())
            .map(|column| self.parse_number(column))
            .transpose()
    }
}

pub(crate) fn write_csv<R: IntoIterator<Item: AsRef<[u8]>>>(
    path: &Path,
    header: &[impl AsRef<[u8]>],
    rows: impl IntoIterator<Item = R>,
) -> Result<()> {
    write_file(path, |file| {
        let delimiter = if path.extension() == Some("tsv".as_ref()) { b'\t' } else { b',' };
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(file);
        write_row(&mut writer, header)?;
        rows.into_iter().try_for_each(|row| write_row(&mut writer, row))?;
        Ok(writer.flush()?)
    })
}

/// An apostrophe keeps a spreadsheet from running a field as a formula.
fn write_row(
    writer: &mut Writer<impl Write>,
    row: impl IntoIterator<Item: AsRef<[u8]>>,
) -> csv::Result<()> {
    for field in row {
        match field.as_ref() {
            field if is_formula(field) => writer.write_field([b"'", field].concat())?,
            field => writer.write_field(field)?,
        }
    }
    writer.write_record([b""; 0])
}

fn unescape_formula(field: &[u8]) -> &[u8] {
    let field = field.trim_ascii();
    field.strip_prefix(b"'").filter(|rest| is_formula(rest)).unwrap_or(field)
}

fn is_formula(field: &[u8]) -> bool {
    let first = field.iter().find(|&&byte| byte != b'\'' && !byte.is_ascii_whitespace());
    matches!(first, Some(b'=' | b'+' | b'-' | b'@'))
        && !str::from_utf8(field).is_ok_and(|text| text.parse::<f64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Vec<(String, f64)>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        let table = Table::open(file.path(), &[USER, SONG], |row| row.parse_number(1).is_ok())?;
        let (user, song, mut rows) =
            (table.get_required_column(USER, 0), table.get_required_column(SONG, 1), Vec::new());
        table.for_each(|row| {
            rows.push((row.get_text(user)?.into(), row.parse_number(song)?));
            Ok(())
        })?;
        Ok(rows)
    }

    #[test]
    fn dialects_and_encodings_parse_to_the_same_rows() {
        let utf16 = "\u{feff}user\tsong\né\t1.5\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>();
        let texts = [
            "user_id,song_id\né,1.5",
            "\u{feff}My plays;\r\n\r\nSong ID; User\r\n1,5; é\r\n;\r\n",
            "é\t1.5\n",
        ];
        for bytes in texts.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
            assert_eq!(read(bytes).unwrap(), [("é".into(), 1.5)]);
        }
    }

    #[test]
    fn formulas_are_written_as_text_and_read_back() {
        let (file, users) = (tempfile::NamedTempFile::new().unwrap(), ["=1+1", "'@a", "-x", "'b"]);
        write_csv(file.path(), &["user", "song"], users.map(|user| [user, "-0.5"])).unwrap();
        let written = std::fs::read_to_string(&file).unwrap();
        assert_eq!(written, "user,song\n'=1+1,-0.5\n''@a,-0.5\n'-x,-0.5\n'b,-0.5\n");
        assert_eq!(read(written.as_bytes()).unwrap(), users.map(|user| (user.into(), -0.5)));
    }

    #[test]
    fn bad_row_is_named_by_its_line() {
        for (text, cause) in [
            ("user,song\r\na,1\r\n\r\nb,x\r\n", "line 4: \"x\""),
            ("user,song\na,1\nb,1,5\n", "line 3: 3 fields"),
            ("user,song\n,1\n", "line 2: column 1 is empty"),
            ("user,song\n", "no rows"),
            ("a,b\n", "userid, songid"),
        ] {
            let error = format!("{:#}", read(text.as_bytes()).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
