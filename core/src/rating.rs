//! A user's explicit opinion of a recording.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A recording has at most one rating for each user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Rating {
    /// Ranks the recording last.
    OneStar,
    /// Lowers its rank.
    TwoStars,
    /// Has no effect on its rank.
    ThreeStars,
    /// Raises its rank.
    FourStars,
    /// Raises its rank most.
    FiveStars,
    /// Ranks as five stars.
    Favourite,
    /// Excludes the recording from every playlist, mix and radio.
    Ban,
}

impl Rating {
    const ALL: [Self; 7] = [
        Self::OneStar,
        Self::TwoStars,
        Self::ThreeStars,
        Self::FourStars,
        Self::FiveStars,
        Self::Favourite,
        Self::Ban,
    ];

    /// `1` to `5`, `favourite` or `ban`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OneStar => "1",
            Self::TwoStars => "2",
            Self::ThreeStars => "3",
            Self::FourStars => "4",
            Self::FiveStars => "5",
            Self::Favourite => "favourite",
            Self::Ban => "ban",
        }
    }
}

impl FromStr for Rating {
    type Err = Error;

    /// Ignores case, and accepts `favorite`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().to_lowercase().replace("favorite", "favourite");
        Self::ALL.into_iter().find(|rating| rating.as_str() == name).ok_or_else(|| {
            Error::InvalidArgument(format!(
                "a rating must be 1 to 5, `favourite` or `ban`; got {text:?}"
            ))
        })
    }
}

impl TryFrom<String> for Rating {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Rating> for String {
    fn from(rating: Rating) -> Self {
        rating.as_str().into()
    }
}

impl fmt::Display for Rating {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
