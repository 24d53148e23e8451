-- +goose Up
-- The tokens that a caller has used in a UTC day, in all tenants. It outlives their conversations.
CREATE TABLE assistant_use (
    owner TEXT NOT NULL,
    day BIGINT NOT NULL,
    tokens BIGINT NOT NULL,
    PRIMARY KEY (owner, day)
);
