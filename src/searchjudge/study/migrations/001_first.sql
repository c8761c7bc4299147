CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- values are JSON

CREATE TABLE queries (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, text TEXT, need TEXT);

CREATE TABLE texts (id INTEGER PRIMARY KEY, title TEXT, text TEXT, url TEXT);

-- Each run's top results, as Parquet with the columns query, doc and rank.
CREATE TABLE runs (name TEXT PRIMARY KEY, ranking BLOB NOT NULL);

CREATE TABLE pairs (
    id INTEGER PRIMARY KEY,
    query INTEGER NOT NULL REFERENCES queries,
    doc TEXT NOT NULL,
    shown INTEGER REFERENCES texts,
    position INTEGER,  -- its place in the queue; null for a candidate that adaptive pooling has not chosen
    needed INTEGER NOT NULL,
    votes INTEGER NOT NULL DEFAULT 0,
    ruled INTEGER NOT NULL DEFAULT 0,
    required INTEGER AS (CASE WHEN position IS NULL THEN 0 ELSE needed END),
    remaining INTEGER AS (CASE WHEN position IS NULL OR ruled THEN 0 ELSE max(needed - votes, 0) END),
    UNIQUE (query, doc)
);
CREATE INDEX open_pairs ON pairs (position) WHERE remaining > 0;

CREATE TABLE assessors (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    lead INTEGER NOT NULL DEFAULT 0,
    reached INTEGER NOT NULL DEFAULT 0,  -- the furthest position offered to them
    graded INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE links (hash TEXT PRIMARY KEY, assessor INTEGER NOT NULL REFERENCES assessors);

CREATE TABLE judgments (
    id INTEGER PRIMARY KEY,
    pair INTEGER NOT NULL REFERENCES pairs,
    assessor INTEGER NOT NULL REFERENCES assessors,
    kind TEXT NOT NULL CHECK (kind IN ('grade', 'cant_tell', 'later', 'undo')),
    grade REAL CHECK ((grade IS NOT NULL) = (kind = 'grade')),
    ruling INTEGER NOT NULL DEFAULT 0,
    note TEXT,
    at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    request TEXT  -- chosen by the page, so that a retried submission counts once
);
CREATE UNIQUE INDEX requests ON judgments (assessor, request) WHERE request IS NOT NULL;
CREATE INDEX judgments_of_pair ON judgments (pair);
CREATE TRIGGER judgments_stay BEFORE UPDATE ON judgments BEGIN SELECT raise(ABORT, 'judgments are only appended'); END;
CREATE TRIGGER judgments_remain BEFORE DELETE ON judgments BEGIN SELECT raise(ABORT, 'judgments are only appended'); END;

CREATE TABLE reservations (
    pair INTEGER NOT NULL REFERENCES pairs,
    assessor INTEGER NOT NULL REFERENCES assessors,
    expires REAL NOT NULL,
    UNIQUE (pair, assessor)
);
CREATE INDEX reservations_held ON reservations (assessor);

CREATE TABLE labellers (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, model TEXT NOT NULL, prompt TEXT NOT NULL);

CREATE TABLE labels (
    labeller INTEGER NOT NULL REFERENCES labellers,
    pair INTEGER NOT NULL REFERENCES pairs,
    grade REAL NOT NULL,
    at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    PRIMARY KEY (labeller, pair)
) WITHOUT ROWID;

-- The rest follows from the tables above. Triggers keep it current, so that no request has to count.

CREATE TABLE latest (
    pair INTEGER NOT NULL,
    assessor INTEGER NOT NULL,
    ruling INTEGER NOT NULL,
    judgment INTEGER NOT NULL,
    kind TEXT NOT NULL,
    grade REAL,
    PRIMARY KEY (pair, assessor, ruling)
) WITHOUT ROWID;
CREATE INDEX history ON latest (assessor, judgment);
CREATE INDEX put_off ON latest (assessor, judgment) WHERE kind = 'later';

CREATE TABLE tally (required INTEGER NOT NULL, remaining INTEGER NOT NULL, last_position INTEGER NOT NULL);
INSERT INTO tally VALUES (0, 0, 0);

CREATE TRIGGER judged AFTER INSERT ON judgments BEGIN
    UPDATE assessors SET graded = graded + (new.kind = 'grade') - (
        SELECT count(*) FROM latest WHERE pair = new.pair AND assessor = new.assessor AND ruling = 0 AND kind = 'grade'
    ) WHERE id = new.assessor AND NOT new.ruling;
    DELETE FROM latest WHERE pair = new.pair AND assessor = new.assessor AND ruling = new.ruling;
    INSERT INTO latest SELECT new.pair, new.assessor, new.ruling, new.id, new.kind, new.grade WHERE new.kind != 'undo';
    UPDATE pairs SET
        votes = (SELECT count(*) FROM latest WHERE pair = new.pair AND kind = 'grade' AND NOT ruling),
        ruled = EXISTS (SELECT 1 FROM latest WHERE pair = new.pair AND ruling)
    WHERE id = new.pair;
    DELETE FROM reservations WHERE pair = new.pair AND assessor = new.assessor;
END;

CREATE TRIGGER pair_added AFTER INSERT ON pairs WHEN new.position IS NOT NULL BEGIN
    UPDATE tally SET
        required = required + new.required,
        remaining = remaining + new.remaining,
        last_position = max(last_position, new.position);
END;

CREATE TRIGGER pair_changed AFTER UPDATE OF position, needed, votes, ruled ON pairs BEGIN
    UPDATE tally SET
        required = required + new.required - old.required,
        remaining = remaining + new.remaining - old.remaining,
        last_position = max(last_position, coalesce(new.position, 0));
END;
