//! Rejects text that is too large to parse, before any memory is spent on it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// A pipe has no size, and is read up to the limit.
pub(crate) fn read_file(path: &Path, mebibytes: u64) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    ensure_size(file.metadata()?.len(), mebibytes)?;
    read_at_most(file, mebibytes)
}

pub(crate) fn read_at_most(reader: impl Read, mebibytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take((mebibytes << 20) + 1).read_to_end(&mut bytes)?;
    ensure_size(bytes.len() as u64, mebibytes).map(|()| bytes)
}

pub(crate) fn ensure_size(bytes: u64, mebibytes: u64) -> Result<()> {
    if bytes > mebibytes << 20 {
        return Err(Error::Unsupported(format!(
            "it must be at most {mebibytes} MiB; got {bytes} bytes"
        )));
    }
    Ok(())
}

/// Each of `marks` begins one item, which takes far more memory than its text does.
pub(crate) fn ensure_count(text: &[u8], marks: &[u8], millions: usize, unit: &str) -> Result<()> {
    let count = |&mark: &u8| text.iter().filter(|&&byte| byte == mark).count();
    ensure_at_most_millions(marks.iter().map(count).sum(), millions, unit)
}

pub(crate) fn ensure_at_most_millions(count: usize, millions: usize, unit: &str) -> Result<()> {
    if count > millions * 1_000_000 {
        return Err(Error::Unsupported(format!(
            "it must have at most {millions} million {unit}; got {count}"
        )));
    }
    Ok(())
}
