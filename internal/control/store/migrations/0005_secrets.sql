-- +goose Up
-- A document that has secrets, whole and encrypted. Its spec is then without them.
ALTER TABLE document ADD COLUMN encrypted TEXT NOT NULL DEFAULT '';

-- It has a row while the database's files may hold secrets in clear, in rows that are gone.
CREATE TABLE scrub_owed (reason TEXT NOT NULL);
INSERT INTO scrub_owed SELECT 'upgrade' WHERE EXISTS (SELECT 1 FROM audit) OR EXISTS (SELECT 1 FROM document);
