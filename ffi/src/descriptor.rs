//! Reads through an app's file descriptor.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::os::fd::{BorrowedFd, FromRawFd};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};

use tunewhen::audio::{Reader, seek_position};
use tunewhen::{Error, Job, Result};

use crate::convert::check_non_negative;

/// A pipe is buffered in memory, because native code cannot locate an app's temporary directory.
const MAX_PIPED_BYTES: usize = 256 << 20;
const PIPE_READ_BYTES: u64 = 64 << 10;

/// An open file or pipe, or a part of a file, such as an asset in an APK.
#[derive(uniffi::Record)]
pub struct Descriptor {
    /// The file descriptor.
    pub number: i32,
    /// The byte offset at which the audio file starts.
    #[uniffi(default = 0)]
    pub offset: i64,
    /// The length in bytes. Defaults to the rest of the file.
    #[uniffi(default)]
    pub length: Option<i64>,
}

impl Descriptor {
    /// Duplicates the descriptor. The app retains ownership, and a file's position is unchanged.
    pub(crate) fn open_borrowed(&self, job: &Job) -> Result<Box<dyn Reader>> {
        // SAFETY: it is not -1, and the app keeps it open for the call. It is only duplicated.
        let borrowed = unsafe { BorrowedFd::borrow_raw(self.validate_number()?) };
        self.create_reader(borrowed.try_clone_to_owned()?.into(), job)
    }

    /// Takes ownership of the descriptor, which is closed when the reader is dropped.
    pub(crate) fn open_owned(self, job: &Job) -> Result<Box<dyn Reader>> {
        // SAFETY: a provider transfers ownership of the descriptor that it returns.
        self.create_reader(unsafe { File::from_raw_fd(self.validate_number()?) }, job)
    }

    fn validate_number(&self) -> Result<i32> {
        check_non_negative::<u32>("Descriptor.number", self.number).map(u32::cast_signed)
    }

    fn create_reader(&self, file: File, job: &Job) -> Result<Box<dyn Reader>> {
        let metadata = file.metadata()?;
        if metadata.file_type().is_fifo() || metadata.file_type().is_socket() {
            return Ok(Box::new(Cursor::new(read_pipe_to_end(file, job)?)));
        } else if !metadata.is_file() {
            return Err(Error::Unsupported(format!(
                "`Descriptor.number` must refer to a regular file or a pipe; got {}, with mode {:#o}",
                self.number,
                metadata.mode()
            )));
        }
        let start: u64 = check_non_negative("Descriptor.offset", self.offset)?;
        let length = self
            .length
            .map_or(Ok(u64::MAX), |length| check_non_negative("Descriptor.length", length))?;
        let len = length.min(metadata.len().saturating_sub(start));
        Ok(Box::new(FileRegion { file, start, len, position: 0 }))
    }
}

fn read_pipe_to_end(pipe: File, job: &Job) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while (&pipe).take(PIPE_READ_BYTES).read_to_end(&mut bytes)? > 0 {
        job.check()?;
        if bytes.len() > MAX_PIPED_BYTES {
            return Err(Error::Unsupported(format!(
                "a pipe must supply at most {MAX_PIPED_BYTES} bytes; got at least {}",
                bytes.len()
            )));
        }
    }
    Ok(bytes)
}

struct FileRegion {
    file: File,
    start: u64,
    len: u64,
    position: u64,
}

impl Read for FileRegion {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read_length = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let file_offset = self.start + self.position.min(self.len);
        self.file
            .read_at(&mut buffer[..read_length], file_offset)
            .inspect(|&count| self.position += count as u64)
    }
}

impl Seek for FileRegion {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = seek_position(to, self.position, self.len)?;
        Ok(self.position)
    }
}
