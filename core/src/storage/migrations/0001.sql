-- Schema 1.

CREATE TABLE tracks (
    -- Stays with the recording when its file moves or is retagged, and is never used again.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- 'f' and a path's bytes, or 'a' and an app's id. NULL once another recording has taken the path.
    key BLOB UNIQUE,

    -- The path of an app's track, if its catalogue gave one.
    location TEXT,

    -- For what a scan found.
    missing INTEGER NOT NULL DEFAULT 0,
    size INTEGER,
    -- For a catalogue's track, a hash of all that it lists.
    modified_ns INTEGER,
    fingerprint INTEGER,
    nominal_s REAL,

    -- Either an analysis, made with this audio graph...
    audio_identity INTEGER,
    duration_s REAL,
    truncated INTEGER NOT NULL DEFAULT 0,
    loudness_db REAL,
    estimated_bpm REAL,
    -- NULL if it is silent, too short or not music.
    embedding BLOB,
    -- A cache of what this fusion graph, and any mood network, make of the embedding.
    fusion_identity INTEGER,
    contexts BLOB,

    -- ...or why this revision of the decoder could not read it.
    decoder_revision INTEGER,
    error_kind TEXT,
    error TEXT,

    title TEXT,
    artist TEXT,
    album TEXT,
    genre TEXT,
    stated_bpm REAL,
    -- The app's own listening factors, as little-endian floats.
    factors BLOB
) STRICT;

CREATE INDEX tracks_by_fingerprint ON tracks (fingerprint, missing) WHERE fingerprint IS NOT NULL;

-- Counts changes to tracks, so that every process knows when its copy in memory is stale.
CREATE TABLE generation (count INTEGER NOT NULL) STRICT;
INSERT INTO generation VALUES (0);

CREATE TRIGGER track_updated AFTER UPDATE OF missing, audio_identity, stated_bpm ON tracks
BEGIN UPDATE generation SET count = count + 1; END;

CREATE TRIGGER track_deleted AFTER DELETE ON tracks
BEGIN UPDATE generation SET count = count + 1; END;

CREATE TABLE plays (
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    -- Unix time. With the track, it makes a play that is imported twice count once.
    at_ms INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    context TEXT,
    PRIMARY KEY (track, at_ms)
) STRICT, WITHOUT ROWID;

CREATE INDEX plays_by_context ON plays (context, track, skipped) WHERE context IS NOT NULL;
CREATE INDEX plays_by_time ON plays (at_ms);

CREATE TABLE lessons (
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    context TEXT NOT NULL,
    fits INTEGER NOT NULL,
    PRIMARY KEY (track, context)
) STRICT, WITHOUT ROWID;

CREATE TABLE playlists (
    id INTEGER PRIMARY KEY,
    -- Such as the file's path. Importing the same source again replaces the playlist.
    source TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL
) STRICT;

CREATE TABLE entries (
    playlist INTEGER NOT NULL REFERENCES playlists ON DELETE CASCADE,
    track INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    PRIMARY KEY (playlist, track)
) STRICT, WITHOUT ROWID;

CREATE INDEX entries_by_track ON entries (track);

-- At most one row: an embedding that the app set, as little-endian floats.
CREATE TABLE listener (embedding BLOB NOT NULL) STRICT;
