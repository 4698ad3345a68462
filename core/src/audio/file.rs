//! Opens regular files only.

use std::fs::{File, OpenOptions};
use std::path::Path;

use crate::{Error, Result};

pub(super) fn open_regular_file(path: &Path) -> Result<File> {
    let irregular = || Error::Unsupported("not a regular file".into());
    // Merely opening a device can set it going.
    if !path.metadata()?.is_file() {
        return Err(irregular());
    }
    let mut options = OpenOptions::new();
    // A named pipe that has just taken its place would block.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, nix::libc::O_NONBLOCK);
    let file = options.read(true).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(irregular()) }
}
