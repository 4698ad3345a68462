//! Typed row ids and enumerations, with their SQL conversions.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

macro_rules! row_id {
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub(crate) struct $name(pub(crate) i64);

        impl ToSql for $name {
            fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
                self.0.to_sql(target)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    };
}

macro_rules! text_enum {
    ($(#[$attribute:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum $name { $($(#[$doc])* $variant,)+ }

        impl ToSql for $name {
            fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
                match self { $(Self::$variant => $text,)+ }.to_sql(target)
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                let bytes = value.as_bytes()?;
                $(if bytes == $text.as_bytes() { return Ok(Self::$variant); })+
                Err(FromSqlError::InvalidType)
            }
        }
    };
}

row_id! {
    /// A row of `tracks`: one file, CUE sheet track or app id.
    TrackRow
}
row_id! {
    /// The audio that one or more tracks encode. History belongs to it.
    RecordingId
}
row_id! { UserId }
row_id! { PlaylistId }
row_id! { RadioId }

text_enum! {
    /// How a track entered the library. It only ever changes to a later variant.
    Origin {
        /// From a play, a lesson or a restored profile. Erasing the profile deletes it.
        History = "history",
        /// From `add_reader`, `add_analysis` or `add_embedding`. Scans never mark it as missing.
        App = "app",
        Scan = "scan",
    }
}

text_enum! {
    Presence {
        Present = "present",
        /// The last scan did not find it.
        Missing = "missing",
        /// Other audio has its path or id, so it has no key.
        Displaced = "displaced",
    }
}

text_enum! {
    /// The column that selects the variant of `TrackState`.
    StateKind {
        Pending = "pending",
        Analysed = "analysed",
        Failed = "failed",
    }
}

text_enum! {
    /// The outcome of an analysis. All but `Unscored` have an embedding.
    Verdict {
        Music = "music",
        /// Analysed by a bundle that has no not-music test. It ranks as music.
        Unverified = "unverified",
        NotMusic = "not-music",
        /// Silent or too short; at analysis revision 0, also not music.
        Unscored = "unscored",
    }
}

impl Verdict {
    pub(crate) fn is_music(self) -> bool {
        matches!(self, Self::Music | Self::Unverified)
    }
}

text_enum! {
    LessonState {
        Fits = "fits",
        DoesNotFit = "does-not-fit",
        Undone = "undone",
    }
}

impl LessonState {
    pub(crate) fn from_fit(fits: bool) -> Self {
        if fits { Self::Fits } else { Self::DoesNotFit }
    }
}
