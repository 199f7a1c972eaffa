"""The gradebook's tables. Each format is the one before, and then one list of statements."""

# Times are seconds since 1970. No total is stored: each is derived when it is read.
_FORMAT_1 = """
CREATE TABLE students (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, enrolled INTEGER NOT NULL, details TEXT NOT NULL);

-- A name under which work came in, and whose it is.
CREATE TABLE senders (
    name TEXT PRIMARY KEY, student TEXT NOT NULL, clues TEXT NOT NULL, assigned INTEGER NOT NULL);
CREATE INDEX senders_by_student ON senders (student);

CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE files (digest TEXT PRIMARY KEY, manifest TEXT NOT NULL);

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, sender TEXT NOT NULL, files TEXT NOT NULL,
    collected REAL NOT NULL, time REAL, trusted INTEGER NOT NULL, flagged_late INTEGER,
    flagged_against REAL, reference TEXT NOT NULL);
CREATE INDEX attempts_by_sender ON attempts (sender, assignment);

CREATE TABLE results (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, files TEXT NOT NULL, stamp TEXT NOT NULL,
    sandbox INTEGER NOT NULL, scores TEXT NOT NULL, written TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX results_by_files ON results (files, assignment);

-- What `grade autograde` last told staff, so that it can say whose score moved.
CREATE TABLE reported (
    student TEXT NOT NULL, assignment TEXT NOT NULL, score NUMERIC NOT NULL,
    PRIMARY KEY (student, assignment));

-- Marks and changes are only added. The newest holds, and the rest are history.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY, attempt INTEGER NOT NULL, question TEXT NOT NULL,
    answer TEXT NOT NULL, rubric TEXT NOT NULL, items TEXT NOT NULL, points NUMERIC,
    comment TEXT NOT NULL, marker TEXT NOT NULL, time REAL NOT NULL);
CREATE INDEX marks_by_attempt ON marks (attempt);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY, student TEXT NOT NULL, assignment TEXT NOT NULL, kind TEXT NOT NULL,
    item TEXT NOT NULL, value NUMERIC, reason TEXT NOT NULL, author TEXT NOT NULL,
    time REAL NOT NULL);
CREATE INDEX changes_by_student ON changes (student, assignment);

CREATE TABLE comments (
    assignment TEXT NOT NULL, question TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (assignment, question, text))
"""

_FORMAT_2 = """
ALTER TABLE attempts ADD COLUMN sequence INTEGER;
ALTER TABLE attempts ADD COLUMN doubt TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN has_code INTEGER;
ALTER TABLE attempts ADD COLUMN reply_to TEXT NOT NULL DEFAULT '';

ALTER TABLE results RENAME COLUMN stamp TO cache_key;
ALTER TABLE results ADD COLUMN engine TEXT NOT NULL DEFAULT '';
ALTER TABLE results ADD COLUMN missing_libraries TEXT NOT NULL DEFAULT '';

-- The maximum when the points were given, and how many marks of the answer its marker had seen.
ALTER TABLE changes ADD COLUMN out_of NUMERIC;
ALTER TABLE marks ADD COLUMN out_of NUMERIC;
ALTER TABLE marks ADD COLUMN seen INTEGER;
ALTER TABLE comments ADD COLUMN removed INTEGER NOT NULL DEFAULT 0;

-- Of a student's rows in a set, those of the highest authority hold.
CREATE TABLE teams (
    assignment TEXT NOT NULL, student TEXT NOT NULL, team TEXT NOT NULL, authority INTEGER NOT NULL,
    PRIMARY KEY (assignment, student, team));

-- The exercises and questions that a set has had, and under the assignment '' the sets.
-- `now` is NULL, or the new name, or '' for what was removed on purpose.
CREATE TABLE names (
    assignment TEXT NOT NULL, name TEXT NOT NULL, now TEXT, PRIMARY KEY (assignment, name));

-- What a student's repository held when it was last read in full.
CREATE TABLE visits (
    assignment TEXT NOT NULL, student TEXT NOT NULL, seen TEXT NOT NULL,
    PRIMARY KEY (assignment, student));

CREATE TABLE past_terms (name TEXT PRIMARY KEY, ended REAL NOT NULL);

-- A cache, which may be emptied at any time.
CREATE TABLE causes (key TEXT PRIMARY KEY, found TEXT NOT NULL);

-- Format 1 mixed the engine into each cache key. A set's newest such key is taken to mean the
-- course as it is when the gradebook is next opened, and `cache_key` is filled in then.
CREATE TABLE upgraded (
    assignment TEXT NOT NULL, old_key TEXT NOT NULL, cache_key TEXT,
    PRIMARY KEY (assignment, old_key));
INSERT INTO upgraded SELECT assignment, cache_key, NULL FROM results
    WHERE id IN (SELECT max(id) FROM results GROUP BY assignment);

INSERT INTO names SELECT '', assignment, NULL FROM attempts
    UNION SELECT '', assignment, NULL FROM changes;
WITH newest AS (
    SELECT * FROM results WHERE cache_key IN (SELECT old_key FROM upgraded))
INSERT INTO names SELECT assignment, key, NULL FROM newest, json_each(scores)
    UNION SELECT assignment, key, NULL FROM newest, json_each(written)
"""

FORMATS = (_FORMAT_1, _FORMAT_2)
