//! Translates the errors of Symphonia's demuxers and decoders.

use std::io::ErrorKind;

use symphonia::core::errors::Error as MediaError;

use crate::Error;

pub(super) fn create_truncation_error() -> Error {
    Error::Truncated("it ends sooner than its header says".into())
}

impl From<MediaError> for Error {
    fn from(error: MediaError) -> Self {
        match error {
            MediaError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => {
                create_truncation_error()
            }
            // The source stores real I/O errors. These are a demuxer's out-of-bounds reads.
            MediaError::IoError(error) => Self::Damaged(error.to_string()),
            MediaError::Unsupported(what) if what.contains("missing moov") => {
                Self::Truncated("its MP4 index is missing".into())
            }
            MediaError::Unsupported(what) if what.contains("mkv: missing") => {
                create_truncation_error()
            }
            MediaError::Unsupported(what) if what.contains("aac too complex") => {
                Self::Unsupported("HE-AAC and surround AAC are not supported".into())
            }
            MediaError::Unsupported(what) | MediaError::LimitError(what) => {
                Self::Unsupported(format!("unsupported audio ({what})"))
            }
            // How symphonia reports MP4 media data that runs past the end of the file.
            MediaError::DecodeError(what) if what.contains("no atom pending") => {
                create_truncation_error()
            }
            MediaError::DecodeError(what) => Self::Damaged(what.into()),
            other => Self::Damaged(other.to_string()),
        }
    }
}
