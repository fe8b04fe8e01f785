-- Every BLOB is MessagePack, with the fields of a struct by name.

CREATE TABLE jobs (
    -- The id of a deleted job is not used again.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('running', 'solved', 'stopped', 'infeasible', 'failed')),
    failure TEXT,
    -- In seconds, over all of the job's runs. It overrides the one that was submitted.
    time_limit REAL,
    progress BLOB NOT NULL
) STRICT;

-- Values of any size, in parts: 'job', 'answer', 'charts', and for the release that wrote them
-- 'snapshot VERSION' and 'epoch ID of VERSION'. A job's model comes before its row, and goes after.
CREATE TABLE parts (
    job INTEGER NOT NULL,
    kind TEXT NOT NULL,
    place INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (job, kind, place)
) STRICT;

-- Each change of a bound, in the order of rowid.
CREATE TABLE history (
    job INTEGER NOT NULL,
    progress BLOB NOT NULL
) STRICT;
CREATE INDEX history_by_job ON history (job);
