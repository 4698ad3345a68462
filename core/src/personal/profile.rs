//! The format of an exported profile.
//!
//! Format 2 adds the fields that have a serde default, so one parser reads both formats. A time of
//! 0 is unknown, and so older than any other.

use std::collections::BTreeMap;
use std::io::Read;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::limits::{ensure_count, read_at_most};
use crate::rating::Rating;
use crate::{Error, Result};

pub(crate) const FORMAT_VERSION: u32 = 2;
const MAX_PROFILE_MIB: u64 = 512;
/// Of plays, lessons, ratings, tracks and playlists together.
const MAX_MILLION_ITEMS: usize = 8;

/// A user's plays, lessons, ratings and playlists, in a form that another library can restore.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub(crate) tunewhen_profile: u32,
    /// One track of each recording. The lists below refer to them by these keys.
    pub(crate) tracks: BTreeMap<i64, SavedTrack>,
    pub(crate) plays: Vec<SavedPlay>,
    pub(crate) lessons: Vec<SavedLesson>,
    /// Track, context, and when the lesson was undone.
    #[serde(default)]
    pub(crate) undone_lessons: Vec<(i64, String, i64)>,
    /// Track, rating or `None` if it was cleared, and when it was set.
    #[serde(default)]
    pub(crate) ratings: Vec<(i64, Option<Rating>, i64)>,
    pub(crate) playlists: Vec<SavedPlaylist>,
    pub(crate) user_embedding: Option<Vec<f32>>,
    /// When the app last set or cleared `user_embedding`.
    #[serde(default)]
    pub(crate) user_embedding_updated_ms: Option<i64>,
}

/// Track, time, whether it was skipped, and context.
pub(crate) type SavedPlay = (i64, Timestamp, bool, Option<String>);

/// Track, context, whether it fits, and when it was taught.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedLesson(
    pub(crate) i64,
    pub(crate) String,
    pub(crate) bool,
    #[serde(default)] pub(crate) i64,
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedTrack {
    pub(crate) path: Option<String>,
    pub(crate) app_id: Option<String>,
    /// In hexadecimal, since JSON readers round large numbers.
    #[serde(rename = "fingerprint")]
    pub(crate) content_hash: Option<String>,
    #[serde(rename = "nominal_s")]
    pub(crate) nominal_duration_s: Option<f64>,
    pub(crate) title: Option<String>,
    pub(crate) artist: Option<String>,
    #[serde(default)]
    pub(crate) duration_s: Option<f64>,
    /// In Base64.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) acoustic_fingerprints: Vec<String>,
    /// Other tracks of the same recording.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) copies: Vec<SavedTrack>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPlaylist {
    pub(crate) source: String,
    pub(crate) title: String,
    pub(crate) tracks: Vec<i64>,
    #[serde(default)]
    pub(crate) updated_ms: i64,
}

impl Profile {
    /// Reads the JSON that a profile serialises to, of up to 512 MiB.
    pub fn from_json(json: impl Read) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            tunewhen_profile: u32,
        }
        let bytes = read_at_most(json, MAX_PROFILE_MIB)?;
        ensure_count(&bytes, b"{[", MAX_MILLION_ITEMS, "items")?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let to_error = |error| Error::Damaged(format!("not a tunewhen profile: {error}"));
        ensure_supported(
            serde_json::from_str::<Header>(&text).map_err(to_error)?.tunewhen_profile,
        )?;
        serde_json::from_str(&text).map_err(to_error)
    }

    /// True if it has no play, lesson, rating, playlist or user embedding.
    pub fn is_empty(&self) -> bool {
        self.plays.is_empty()
            && self.lessons.is_empty()
            && self.ratings.iter().all(|(_, rating, _)| rating.is_none())
            && self.playlists.is_empty()
            && self.user_embedding.is_none()
    }

    /// A profile can also come from any serde deserialiser, which checks only its shape.
    pub(crate) fn validate(&self) -> Result<()> {
        ensure_supported(self.tunewhen_profile)?;
        if let Some(value) = self.user_embedding.iter().flatten().find(|value| !value.is_finite()) {
            return Err(Error::Damaged(format!("`user_embedding` must be finite; got {value}")));
        }
        Ok(())
    }
}

fn ensure_supported(version: u32) -> Result<()> {
    if !(1..=FORMAT_VERSION).contains(&version) {
        return Err(Error::Unsupported(format!(
            "the profile needs a newer tunewhen: `tunewhen_profile` must be 1 to {FORMAT_VERSION}; got {version}"
        )));
    }
    Ok(())
}
