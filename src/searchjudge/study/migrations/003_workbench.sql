-- A run that was added whole has all its rows in `results`, as Parquet, with their text. `ranking` stays its top.
ALTER TABLE runs ADD COLUMN made TEXT;
ALTER TABLE runs ADD COLUMN how TEXT;  -- JSON
ALTER TABLE runs ADD COLUMN results BLOB;

-- A grade that was given with the engines' rankings on the screen, and so not blind.
ALTER TABLE judgments ADD COLUMN in_sight INTEGER NOT NULL DEFAULT 0;
CREATE INDEX in_sight ON judgments (id) WHERE in_sight;

ALTER TABLE texts ADD COLUMN image TEXT;

-- A query's other columns, such as its group, as JSON. A retired query is no longer asked of any engine.
ALTER TABLE queries ADD COLUMN fields TEXT;
ALTER TABLE queries ADD COLUMN retired INTEGER NOT NULL DEFAULT 0;

-- Gold that is evidence, as Parquet with a row for each passage. A study that has any scores its runs against that.
CREATE TABLE evidence (passages BLOB NOT NULL);
