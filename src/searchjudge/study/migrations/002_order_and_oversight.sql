-- Browsers file the answers that they keep under this, so that those follow a person from link to link.
INSERT INTO settings VALUES ('id', '"' || hex(randomblob(8)) || '"');

-- A role belongs to a link, so that a new link for a known name grants no more than was asked for.
-- assessors.lead is no longer read. It stays because SQLite before 3.35 cannot drop a column.
ALTER TABLE links ADD COLUMN lead INTEGER NOT NULL DEFAULT 0;
UPDATE links SET lead = (SELECT lead FROM assessors WHERE id = assessor);

-- An answer that arrived after one that outranks it. It is on record, and changes nothing.
ALTER TABLE judgments ADD COLUMN superseded INTEGER NOT NULL DEFAULT 0;

-- A model's label from outside the study. It guides adaptive pooling, and nothing else.
ALTER TABLE pairs ADD COLUMN hint REAL;

-- How far apart the assessors' grades lie, and how many of them could not tell.
ALTER TABLE pairs ADD COLUMN gap REAL NOT NULL DEFAULT 0;
ALTER TABLE pairs ADD COLUMN unsure INTEGER NOT NULL DEFAULT 0;
UPDATE pairs SET (gap, unsure) = (
    SELECT coalesce(max(grade) - min(grade), 0), total(kind = 'cant_tell') FROM latest WHERE pair = id AND NOT ruling
) WHERE votes > 1 OR id IN (SELECT pair FROM latest WHERE kind = 'cant_tell');
CREATE INDEX disputes ON pairs (gap DESC, id) WHERE gap > 0 AND NOT ruled;
CREATE INDEX unclear ON pairs (position) WHERE unsure > 0 AND remaining > 0 AND gap = 0;
CREATE INDEX unchosen ON pairs (id) WHERE position IS NULL AND votes = 0 AND NOT ruled;
CREATE INDEX rulings ON latest (judgment) WHERE ruling;

-- A pair has one ruling, whichever lead made it.
DROP TRIGGER judged;
CREATE TRIGGER judged AFTER INSERT ON judgments WHEN NOT new.superseded BEGIN
    UPDATE assessors SET graded = graded + (new.kind = 'grade') - (
        SELECT count(*) FROM latest WHERE pair = new.pair AND assessor = new.assessor AND ruling = 0 AND kind = 'grade'
    ) WHERE id = new.assessor AND NOT new.ruling;
    DELETE FROM latest WHERE pair = new.pair AND ruling = new.ruling AND (assessor = new.assessor OR new.ruling);
    INSERT INTO latest SELECT new.pair, new.assessor, new.ruling, new.id, new.kind, new.grade WHERE new.kind != 'undo';
    UPDATE pairs SET
        (votes, gap, unsure) = (
            SELECT count(grade), coalesce(max(grade) - min(grade), 0), total(kind = 'cant_tell')
            FROM latest WHERE pair = new.pair AND NOT ruling
        ),
        ruled = EXISTS (SELECT 1 FROM latest WHERE pair = new.pair AND ruling)
    WHERE id = new.pair;
    DELETE FROM reservations WHERE pair = new.pair AND assessor = new.assessor;
END;
