-- Migrations run on SQLite and PostgreSQL alike. Times are Unix microseconds, and secrets are SHA-256 in hex.
-- +goose Up
CREATE TABLE tenant (name TEXT PRIMARY KEY, created BIGINT NOT NULL);

CREATE TABLE account (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL,
    -- The issuer and subject, for single sign-on.
    subject TEXT UNIQUE,
    created BIGINT NOT NULL,
    last_login BIGINT
);

CREATE TABLE account_role (
    account_id TEXT NOT NULL REFERENCES account (id) ON DELETE CASCADE,
    tenant TEXT NOT NULL,
    role TEXT NOT NULL,
    PRIMARY KEY (account_id, tenant)
);

CREATE TABLE login (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    account_id TEXT NOT NULL REFERENCES account (id) ON DELETE CASCADE,
    address TEXT NOT NULL,
    user_agent TEXT NOT NULL,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE setup_link (secret_hash TEXT PRIMARY KEY, expires BIGINT NOT NULL);

CREATE TABLE token (
    id TEXT PRIMARY KEY,
    secret_hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    tenant TEXT NOT NULL,
    role TEXT NOT NULL,
    created BIGINT NOT NULL,
    created_by TEXT NOT NULL,
    expires BIGINT
);

CREATE TABLE audit (
    id TEXT PRIMARY KEY,
    happened BIGINT NOT NULL,
    actor TEXT NOT NULL,
    tenant TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL
);
CREATE INDEX audit_by_tenant ON audit (tenant, id);
