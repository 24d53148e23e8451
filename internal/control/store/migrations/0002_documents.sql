-- +goose Up
CREATE TABLE document (
    kind TEXT NOT NULL,
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    version BIGINT NOT NULL,
    -- The file that it came from, or empty.
    file TEXT NOT NULL,
    updated BIGINT NOT NULL,
    updated_by TEXT NOT NULL,
    spec TEXT NOT NULL,
    PRIMARY KEY (kind, tenant, id)
);

-- The latest versions, the current one included, without secrets.
CREATE TABLE document_version (
    kind TEXT NOT NULL,
    tenant TEXT NOT NULL,
    id TEXT NOT NULL,
    version BIGINT NOT NULL,
    file TEXT NOT NULL,
    updated BIGINT NOT NULL,
    updated_by TEXT NOT NULL,
    spec TEXT NOT NULL,
    PRIMARY KEY (kind, tenant, id, version)
);
