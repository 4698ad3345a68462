//! The text of an imported file, which is streamed so that memory does not grow with its size.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::limits::{ensure_size, read_at_most};
use crate::{Error, Result};

const MAX_FILE_MIB: u64 = 256;
const BUFFER_BYTES: usize = 64 << 10;

/// Can be read several times.
pub(super) enum TextSource<'a> {
    File(File),
    Bytes(std::borrow::Cow<'a, [u8]>),
}

/// The result of one ignore valid text.
pub(super) struct TextSurvey {
    /// The start of the text, without leading white space.
    pub(super) head: String,
    byte_counts: [usize; 256],
}

impl<'a> TextSource<'a> {
    pub(super) fn from_path(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        ensure_size(metadata.len(), MAX_FILE_MIB)?;
        // A pipe can be read only once.
        Ok(if metadata.is_file() {
            Self::File(file)
        } else {
            Self::Bytes(read_at_most(file, MAX_FILE_MIB)?.into())
        })
    }

    pub(super) fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        ensure_size(bytes.len() as u64, MAX_FILE_MIB).map(|()| Self::Bytes(bytes.into()))
    }

    /// Reads from the start, as UTF-8. UTF-16 with a byte-order mark is transcoded.
    pub(super) fn open(&self) -> Result<impl BufRead> {
        let bytes: Box<dyn Read> = match self {
            Self::File(file) => {
                let mut file: &File = file;
                file.rewind()?;
                Box::new(file.take(MAX_FILE_MIB << 20))
            }
            Self::Bytes(bytes) => Box::new(&bytes[..]),
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(BufReader::with_capacity(BUFFER_BYTES, text))
    }

    pub(super) fn read_to_string(&self) -> Result<String> {
        Ok(std::io::read_to_string(self.open()?)?)
    }

    /// Fails unless the source is UTF-8 text.
    pub(super) fn inspect_text(&self) -> Result<TextSurvey> {
        let mut survey = TextSurvey { head: String::new(), byte_counts: [0; 256] };
        let (mut reader, mut chunk) = (self.open()?, Vec::new());
        loop {
            let read_count = reader.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut chunk)?;
            let text = chunk.utf8_chunks().next().map_or("", |part| part.valid());
            text.bytes().for_each(|byte| survey.byte_counts[usize::from(byte)] += 1);
            if survey.head.len() < BUFFER_BYTES {
                survey.head += if survey.head.is_empty() { text.trim_start() } else { text };
            }
            // A chunk can end inside a character, whose bytes start the next chunk.
            let rest_len = chunk.len() - text.len();
            if chunk.contains(&0) {
                return Err(Error::Unsupported("not a playlist or a listening history".into()));
            } else if rest_len >= char::MAX_LEN_UTF8 || rest_len > 0 && read_count == 0 {
                let line = 1 + survey.count(b"\n");
                return Err(Error::Unsupported(format!(
                    "line {line} is not UTF-8: save the file as UTF-8"
                )));
            } else if read_count == 0 {
                return if survey.head.is_empty() { Err(Error::Empty) } else { Ok(survey) };
            }
            chunk.drain(..chunk.len() - rest_len);
        }
    }
}

impl TextSurvey {
    /// The total number of occurrences of these ASCII characters.
    pub(super) fn count(&self, characters: &[u8]) -> usize {
        characters.iter().map(|&byte| self.byte_counts[usize::from(byte)]).sum()
    }
}
