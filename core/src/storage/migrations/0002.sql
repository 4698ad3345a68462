-- Schema 2: history belongs to a user and a recording, and a recording has one or more tracks.

ALTER TABLE tracks RENAME TO old_tracks;
ALTER TABLE plays RENAME TO old_plays;
ALTER TABLE lessons RENAME TO old_lessons;
ALTER TABLE playlists RENAME TO old_playlists;

-- Tables. Times are Unix milliseconds. An `updated_ms` of 0 means that the time is unknown.

CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    -- Empty for the default user.
    name TEXT NOT NULL UNIQUE,
    -- Set by the app, as little-endian floats.
    embedding BLOB,
    -- When it was last set or cleared. NULL if it never was.
    embedding_updated_ms INTEGER
) STRICT;

CREATE TABLE recordings (id INTEGER PRIMARY KEY AUTOINCREMENT) STRICT;

-- One file, CUE sheet track or app id. The columns that the track index loads come first.
CREATE TABLE tracks (
    -- `Track::number`. It follows the file when that moves, and is never reused.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings,
    presence TEXT NOT NULL CHECK (presence IN ('present', 'missing', 'displaced')),
    state TEXT NOT NULL CHECK (state IN ('pending', 'analysed', 'failed')),

    -- State 'analysed'.
    embedding_space INTEGER,
    verdict TEXT CHECK (verdict IN ('music', 'unverified', 'not-music', 'unscored')),
    embedding BLOB,
    -- A cache of the neutral scores, and the identity of the graphs that computed them.
    scores_identity INTEGER,
    scores BLOB,
    estimated_bpm REAL,
    stated_bpm REAL,
    truncated INTEGER NOT NULL DEFAULT 0,
    analysis_revision INTEGER,
    loudness_db REAL,
    duration_s REAL,

    title TEXT,
    -- The credit as it is displayed. `track_artists` lists its parts.
    artist TEXT,
    album TEXT,
    genre TEXT,
    album_artist TEXT,
    year INTEGER,
    explicit INTEGER,
    -- The revision of the tag reader that filled the columns above. 0 reads no album artist, year,
    -- explicit flag or multi-value tag.
    metadata_revision INTEGER NOT NULL DEFAULT 0,

    -- 'f' and a path's bytes, or 'a' and an app's id.
    key BLOB UNIQUE,
    origin TEXT NOT NULL CHECK (origin IN ('history', 'app', 'scan')),
    -- The path of a catalogue's track, if the catalogue gave one.
    location TEXT,
    size_bytes INTEGER,
    -- For a catalogue's track, a hash of every listed field.
    modified_ns INTEGER,
    -- A hash of encoded packets, and the container's duration, or 0.
    content_hash INTEGER,
    nominal_duration_s REAL,

    -- State 'failed'.
    decoder_revision INTEGER,
    error_kind TEXT,
    error_message TEXT,

    CHECK ((presence = 'displaced') = (key IS NULL)),
    CHECK ((state = 'analysed') = (verdict IS NOT NULL)),
    CHECK ((state = 'failed') = (error_message IS NOT NULL))
) STRICT;

-- A track's results in embedding spaces other than that of its row in `tracks`.
CREATE TABLE archived_embeddings (
    track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    embedding_space INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    embedding BLOB,
    scores_identity INTEGER,
    scores BLOB,
    UNIQUE (track_id, embedding_space)
) STRICT;

CREATE TABLE fingerprints (
    track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    front_end_identity INTEGER NOT NULL,
    duration_s REAL NOT NULL,
    signature INTEGER NOT NULL,
    fingerprint BLOB NOT NULL,
    UNIQUE (track_id, front_end_identity)
) STRICT;

-- Position 0 is the primary artist.
CREATE TABLE track_artists (
    track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (track_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE track_genres (
    track_id INTEGER NOT NULL REFERENCES tracks ON DELETE CASCADE,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (track_id, position)
) STRICT, WITHOUT ROWID;

-- The most recent changes to tracks, from which every process updates its track index.
CREATE TABLE track_changes (sequence INTEGER PRIMARY KEY, track_id INTEGER NOT NULL) STRICT;

-- Set by the app, as little-endian floats.
CREATE TABLE listening_factors (
    recording_id INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
    factors BLOB NOT NULL
) STRICT;

CREATE TABLE plays (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    at_ms INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    context TEXT,
    PRIMARY KEY (recording_id, user_id, at_ms)
) STRICT, WITHOUT ROWID;

-- Aggregates of `plays`, so that ranking does not read every play.
CREATE TABLE play_totals (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    play_count INTEGER NOT NULL,
    skip_count INTEGER NOT NULL,
    -- Of the plays that are not skips.
    last_played_ms INTEGER,
    PRIMARY KEY (recording_id, user_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE lessons (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    context TEXT NOT NULL,
    -- 'undone' is a tombstone, which keeps an older backup from restoring the lesson.
    state TEXT NOT NULL CHECK (state IN ('fits', 'does-not-fit', 'undone')),
    updated_ms INTEGER NOT NULL,
    PRIMARY KEY (recording_id, user_id, context)
) STRICT, WITHOUT ROWID;

CREATE TABLE ratings (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    -- 'clear' is a tombstone.
    rating TEXT NOT NULL CHECK (rating IN ('1', '2', '3', '4', '5', 'favourite', 'ban', 'clear')),
    updated_ms INTEGER NOT NULL,
    PRIMARY KEY (recording_id, user_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE playlists (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    -- Such as the file's path. Importing the same source again replaces the playlist.
    source TEXT NOT NULL,
    title TEXT NOT NULL,
    updated_ms INTEGER NOT NULL,
    UNIQUE (user_id, source)
) STRICT;

CREATE TABLE playlist_entries (
    playlist_id INTEGER NOT NULL REFERENCES playlists ON DELETE CASCADE,
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    PRIMARY KEY (playlist_id, recording_id)
) STRICT, WITHOUT ROWID;

-- Tracks that an imported file names and the library does not have, with their history.
CREATE TABLE unmatched_tracks (
    id INTEGER PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    location TEXT,
    artist TEXT,
    title TEXT,
    album TEXT,
    duration_s REAL
) STRICT;

CREATE TABLE unmatched_plays (
    unmatched_track_id INTEGER NOT NULL REFERENCES unmatched_tracks ON DELETE CASCADE,
    at_ms INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    PRIMARY KEY (unmatched_track_id, at_ms)
) STRICT, WITHOUT ROWID;

CREATE TABLE unmatched_entries (
    unmatched_track_id INTEGER NOT NULL REFERENCES unmatched_tracks ON DELETE CASCADE,
    playlist_id INTEGER NOT NULL REFERENCES playlists ON DELETE CASCADE,
    PRIMARY KEY (unmatched_track_id, playlist_id)
) STRICT, WITHOUT ROWID;

-- Data of schema 1.

INSERT INTO users (id, name, embedding, embedding_updated_ms)
VALUES (1, '', (SELECT embedding FROM listener), (SELECT 0 FROM listener));

-- Each track becomes the recording with its own id. The exception is a file without history that
-- has the same packets as another: it joins that file's recording. The next scan joins the rest.
CREATE TEMP TABLE recording_assignments (track_id INTEGER PRIMARY KEY, recording_id INTEGER NOT NULL);

WITH candidates AS (
    SELECT id, fingerprint, nominal_s,
        fingerprint IS NOT NULL AND substr(coalesce(key, x'66'), 1, 1) = x'66' AS is_hashed_file,
        factors IS NOT NULL
            OR EXISTS (SELECT 1 FROM old_plays WHERE track = old_tracks.id)
            OR EXISTS (SELECT 1 FROM old_lessons WHERE track = old_tracks.id)
            OR EXISTS (SELECT 1 FROM entries WHERE track = old_tracks.id) AS has_history
    FROM old_tracks
)
INSERT INTO recording_assignments (track_id, recording_id)
SELECT id, iif(is_hashed_file AND NOT has_history, first_value(id) OVER copies, id)
FROM candidates
WINDOW copies AS (PARTITION BY is_hashed_file, fingerprint, nominal_s ORDER BY has_history DESC, id);

INSERT INTO recordings (id) SELECT track_id FROM recording_assignments WHERE track_id = recording_id;

-- 0x220942f413a8f327 is the open bundle's audio graph. It has no not-music test, and shares the
-- embedding space 0xd0c84938c7838015. A size of -1 marks a track known only from a restored profile.
INSERT INTO tracks (
    id, recording_id, presence, state, embedding_space, verdict, embedding, scores_identity, scores,
    estimated_bpm, stated_bpm, truncated, analysis_revision, loudness_db, duration_s,
    title, artist, album, genre, key, origin, location, size_bytes, modified_ns,
    content_hash, nominal_duration_s, decoder_revision, error_kind, error_message
)
SELECT
    id, recording_id,
    CASE WHEN key IS NULL THEN 'displaced' WHEN missing THEN 'missing' ELSE 'present' END,
    CASE WHEN error IS NOT NULL THEN 'failed' WHEN audio_identity IS NULL THEN 'pending' ELSE 'analysed' END,
    iif(audio_identity = 0x220942f413a8f327, 0xd0c84938c7838015, audio_identity),
    CASE
        WHEN audio_identity IS NULL THEN NULL
        WHEN embedding IS NULL THEN 'unscored'
        WHEN audio_identity = 0x220942f413a8f327 THEN 'unverified'
        ELSE 'music'
    END,
    embedding, fusion_identity, contexts,
    estimated_bpm, stated_bpm, truncated, iif(audio_identity IS NULL, NULL, 0), loudness_db, duration_s,
    title, artist, album, genre, key,
    CASE WHEN audio_identity IS NULL AND error IS NULL THEN 'history' WHEN size IS NULL THEN 'app' ELSE 'scan' END,
    location, iif(size = -1 AND modified_ns = 0, NULL, size), iif(size = -1 AND modified_ns = 0, NULL, modified_ns),
    fingerprint, nominal_s, decoder_revision, error_kind, error
FROM old_tracks JOIN recording_assignments ON track_id = id
ORDER BY id;

-- The numbers of removed tracks stay unused.
DELETE FROM sqlite_sequence WHERE name = 'tracks';
UPDATE sqlite_sequence SET name = 'tracks' WHERE name = 'old_tracks';

INSERT INTO listening_factors (recording_id, factors)
SELECT id, factors FROM old_tracks WHERE factors IS NOT NULL;

INSERT INTO plays (recording_id, user_id, at_ms, skipped, context)
SELECT track, 1, at_ms, skipped, context FROM old_plays ORDER BY track, at_ms;

INSERT INTO play_totals (recording_id, user_id, play_count, skip_count, last_played_ms)
SELECT track, 1, sum(NOT skipped), sum(skipped), max(iif(skipped, NULL, at_ms))
FROM old_plays GROUP BY track;

INSERT INTO lessons (recording_id, user_id, context, state, updated_ms)
SELECT track, 1, context, iif(fits, 'fits', 'does-not-fit'), 0 FROM old_lessons;

INSERT INTO playlists (id, user_id, source, title, updated_ms)
SELECT id, 1, source, title, 0 FROM old_playlists;

INSERT INTO playlist_entries (playlist_id, recording_id) SELECT playlist, track FROM entries;

DROP TABLE recording_assignments;
DROP TABLE entries;
DROP TABLE old_playlists;
DROP TABLE old_lessons;
DROP TABLE old_plays;
DROP TABLE old_tracks;
DROP TABLE listener;
DROP TABLE generation;

-- Indexes and triggers. They are created last, so that they reuse the freed pages.

CREATE INDEX tracks_by_recording ON tracks (recording_id, state);
CREATE INDEX tracks_by_content_hash ON tracks (content_hash, presence) WHERE content_hash IS NOT NULL;
CREATE INDEX tracks_by_title ON tracks (title COLLATE NOCASE, artist COLLATE NOCASE) WHERE title IS NOT NULL;
CREATE INDEX fingerprints_by_duration ON fingerprints (duration_s, signature, track_id);
CREATE INDEX plays_by_time ON plays (user_id, at_ms);
CREATE INDEX plays_by_context ON plays (user_id, context, recording_id, skipped) WHERE context IS NOT NULL;
CREATE INDEX lessons_by_context ON lessons (user_id, context, state);
CREATE INDEX playlist_entries_by_recording ON playlist_entries (recording_id);

CREATE TRIGGER track_updated
AFTER UPDATE OF recording_id, presence, state, embedding_space, stated_bpm, title ON tracks
BEGIN INSERT INTO track_changes (track_id) VALUES (new.id); END;

CREATE TRIGGER track_deleted AFTER DELETE ON tracks
BEGIN INSERT INTO track_changes (track_id) VALUES (old.id); END;

-- A process that is further behind than this loads its index again.
CREATE TRIGGER track_change_logged AFTER INSERT ON track_changes WHEN new.sequence % 1024 = 0
BEGIN DELETE FROM track_changes WHERE sequence <= new.sequence - 16384; END;
