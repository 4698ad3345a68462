-- Schema 3: what personal ranking and the radio need.

ALTER TABLE play_totals ADD COLUMN last_skipped_ms INTEGER;

UPDATE play_totals SET last_skipped_ms = (
    SELECT max(at_ms) FROM plays
    WHERE recording_id = play_totals.recording_id AND +user_id = play_totals.user_id AND skipped
) WHERE skip_count > 0;

-- A context is adapted to its latest plays.
DROP INDEX plays_by_context;
CREATE INDEX plays_by_context ON plays (user_id, context, at_ms, skipped) WHERE context IS NOT NULL;

-- The most recent changes to `play_totals` and `ratings`, from which every process updates its
-- history index. Deletions are not logged: a deleted recording has no track, and its id is not reused.
CREATE TABLE history_changes (sequence INTEGER PRIMARY KEY, recording_id INTEGER NOT NULL) STRICT;

CREATE TRIGGER play_total_inserted AFTER INSERT ON play_totals
BEGIN INSERT INTO history_changes (recording_id) VALUES (new.recording_id); END;

CREATE TRIGGER rating_inserted AFTER INSERT ON ratings
BEGIN INSERT INTO history_changes (recording_id) VALUES (new.recording_id); END;

CREATE TRIGGER rating_updated AFTER UPDATE ON ratings
BEGIN INSERT INTO history_changes (recording_id) VALUES (new.recording_id); END;

-- A process that is further behind than this loads its index again.
CREATE TRIGGER history_change_logged AFTER INSERT ON history_changes WHEN new.sequence % 1024 = 0
BEGIN DELETE FROM history_changes WHERE sequence <= new.sequence - 16384; END;

-- The radio that each user started last. Its id is never reused, so a replaced radio stores nothing.
CREATE TABLE radios (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user_id INTEGER NOT NULL UNIQUE REFERENCES users ON DELETE CASCADE,
    -- Its query and its feedback, as JSON.
    definition TEXT NOT NULL,
    feedback TEXT NOT NULL
) STRICT;

-- The tracks that a radio has served and must not repeat yet, in the order of their sequence numbers.
CREATE TABLE radio_entries (
    radio_id INTEGER NOT NULL REFERENCES radios ON DELETE CASCADE,
    sequence INTEGER NOT NULL,
    track_id INTEGER NOT NULL,
    PRIMARY KEY (radio_id, sequence)
) STRICT, WITHOUT ROWID;
