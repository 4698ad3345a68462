//! A file's bytes, with limits that stop a demuxer that loops.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::contain_panic;
use crate::{Error, Job, Result};

/// For a container's tags and index, which are held in memory.
pub(super) const MAX_HEADER_BYTES: u64 = 64 << 20;
/// A call may read the file this many times over, and this much more for its seeks.
const MAX_PASSES: u64 = 8;
const SPARE_BYTES: u64 = 256 << 20;
/// The least that one read counts towards the limits.
const MIN_READ_COST: u64 = 256;

pub(super) trait Source: Sync {
    fn len(&self) -> u64;

    fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<usize>;

    /// While this is set, reads also count towards [`MAX_HEADER_BYTES`].
    fn set_reading_header(&self, is_reading: bool);

    /// Fewer than `len` only at the end of the file.
    fn read_bytes(&self, position: u64, len: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len().saturating_sub(position).min(len as u64) as usize];
        let mut filled = 0;
        while filled < bytes.len() {
            match self.read_at(position + filled as u64, &mut bytes[filled..])? {
                0 => bytes.truncate(filled),
                count => filled += count,
            }
        }
        Ok(bytes)
    }
}

/// Runs `operation` on `reader`. Demuxers ignore failed reads, so after one,
/// its error replaces the result.
pub(super) fn with_source<T>(
    mut reader: impl Read + Seek + Send,
    job: &Job,
    operation: impl FnOnce(&dyn Source) -> Result<T>,
) -> Result<T> {
    contain_panic(|| {
        let len = reader.seek(SeekFrom::End(0))?;
        if len == 0 {
            return Err(Error::Empty);
        }
        let bytes_left = len.saturating_mul(MAX_PASSES).saturating_add(SPARE_BYTES);
        let state = State { reader, position: len, bytes_left, header_left: None, failure: None };
        let source = LimitedSource { state: Mutex::new(state), len, job };
        let result = operation(&source);
        source.lock_state().failure.take().map_or(result, Err)
    })
}

struct LimitedSource<'a, R> {
    state: Mutex<State<R>>,
    len: u64,
    job: &'a Job,
}

struct State<R> {
    reader: R,
    position: u64,
    bytes_left: u64,
    header_left: Option<u64>,
    failure: Option<Error>,
}

impl<R> LimitedSource<'_, R> {
    fn lock_state(&self) -> MutexGuard<'_, State<R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<R: Read + Seek + Send> Source for LimitedSource<'_, R> {
    fn len(&self) -> u64 {
        self.len
    }

    fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let mut state = self.lock_state();
        if state.failure.is_none() {
            match self.job.check().and_then(|()| state.read_at(position, buffer)) {
                Ok(count) => return Ok(count),
                Err(error) => state.failure = Some(error),
            }
        }
        Err(io::ErrorKind::Other.into())
    }

    fn set_reading_header(&self, is_reading: bool) {
        self.lock_state().header_left = is_reading.then_some(MAX_HEADER_BYTES);
    }
}

impl<R: Read + Seek> State<R> {
    fn read_at(&mut self, position: u64, buffer: &mut [u8]) -> Result<usize> {
        let cost = MIN_READ_COST.max(buffer.len() as u64);
        let create_limit_error = || {
            Error::Damaged(format!(
                "read limit exceeded: the demuxer requested over {MAX_PASSES} times the file's size and {SPARE_BYTES} more bytes"
            ))
        };
        self.bytes_left = self.bytes_left.checked_sub(cost).ok_or_else(create_limit_error)?;
        if let Some(left) = &mut self.header_left {
            let too_large = || Error::Unsupported("its tags and index are over 64 MiB".into());
            *left = left.checked_sub(cost).ok_or_else(too_large)?;
        }
        if position != self.position {
            self.reader.seek(SeekFrom::Start(position))?;
        }
        let count = loop {
            match self.reader.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        self.position = position + count as u64;
        Ok(count)
    }
}
