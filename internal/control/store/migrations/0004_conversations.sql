-- +goose Up
CREATE TABLE conversation (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    -- A caller's id. The next two repeat it, so that a conversation goes with its user or token.
    owner TEXT NOT NULL,
    account_id TEXT REFERENCES account (id) ON DELETE CASCADE,
    token_id TEXT REFERENCES token (id) ON DELETE CASCADE,
    title TEXT NOT NULL,
    updated BIGINT NOT NULL,
    -- The latest turn, which alone may add messages.
    turn TEXT NOT NULL
);
CREATE INDEX conversation_by_owner ON conversation (owner, tenant, updated);

CREATE TABLE conversation_message (
    conversation_id TEXT NOT NULL REFERENCES conversation (id) ON DELETE CASCADE,
    place BIGINT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (conversation_id, place)
);
