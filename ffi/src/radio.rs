//! The endless queue.

use std::sync::{Arc, Mutex, PoisonError};

use tunewhen::playlist::{Feedback, Query, Radio};

use crate::convert::{check_non_negative, convert_all};
use crate::error::{Result, run_guarded};
use crate::library::NativeLibrary;
use crate::playlist::{Pick, PlaylistQuery};
use crate::track::TrackId;

/// What the user did with a radio's track.
#[uniffi::remote(Enum)]
pub enum Feedback {
    /// Records a play.
    Played,
    /// Records a skip.
    Skipped,
    /// Rates it as a favourite.
    Favourite,
    /// Bans it.
    Ban,
}

/// An endless queue of tracks that follows the user's feedback.
#[derive(uniffi::Object)]
pub struct NativeRadio(Mutex<Radio>);

#[uniffi::export]
impl NativeLibrary {
    /// Starts a radio.
    pub fn radio(&self, query: PlaylistQuery) -> Result<Arc<NativeRadio>> {
        run_guarded(|| self.0.radio(&Query::try_from(query)?).map(NativeRadio::new))
    }

    /// Continues the radio that this user started last.
    pub fn resume_radio(&self) -> Result<Option<Arc<NativeRadio>>> {
        run_guarded(|| Ok(self.0.resume_radio()?.map(NativeRadio::new)))
    }
}

#[uniffi::export]
impl NativeRadio {
    /// Takes the next track.
    pub fn next_track(&self) -> Result<Option<Pick>> {
        self.run_locked(|radio| Ok(radio.next_track()?.map(Into::into)))
    }

    /// Returns the next tracks without taking them.
    pub fn peek(&self, count: i32) -> Result<Vec<Pick>> {
        self.run_locked(|radio| radio.peek(check_non_negative("count", count)?).map(convert_all))
    }

    /// Stores feedback, and steers the radio by it.
    pub fn record_feedback(&self, track: TrackId, feedback: Feedback) -> Result<()> {
        self.run_locked(|radio| radio.record_feedback(&track.into(), feedback))
    }
}

impl NativeRadio {
    fn new(radio: Radio) -> Arc<Self> {
        Arc::new(Self(Mutex::new(radio)))
    }

    fn run_locked<T>(&self, call: impl FnOnce(&mut Radio) -> tunewhen::Result<T>) -> Result<T> {
        run_guarded(|| call(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}
