-- A column named server is 1 for what concerns the whole server, which only those who see all tenants may see.
-- +goose Up
CREATE TABLE alert_state (
    tenant TEXT NOT NULL,
    rule_id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (tenant, rule_id)
);

CREATE TABLE alert_event (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    server BIGINT NOT NULL,
    rule_id TEXT NOT NULL,
    happened BIGINT NOT NULL,
    event TEXT NOT NULL
);
CREATE INDEX alert_event_by_tenant ON alert_event (tenant, id);

CREATE TABLE alert_silence (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    server BIGINT NOT NULL,
    matchers TEXT NOT NULL,
    comment TEXT NOT NULL,
    starts BIGINT NOT NULL,
    ends BIGINT NOT NULL,
    created_by TEXT NOT NULL
);
CREATE INDEX alert_silence_by_tenant ON alert_silence (tenant, ends);

CREATE TABLE alert_outbox (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    -- The order within the channel, which owes nothing to clocks.
    place BIGINT NOT NULL,
    alert_id TEXT NOT NULL,
    notice TEXT NOT NULL,
    status TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    failure TEXT NOT NULL,
    created BIGINT NOT NULL,
    last_attempt BIGINT,
    -- The channel's version at the last attempt. A mended channel is tried at once.
    channel_version BIGINT NOT NULL,
    next_attempt BIGINT
);
CREATE INDEX alert_outbox_by_channel ON alert_outbox (tenant, channel_id, place);
CREATE INDEX alert_outbox_by_status ON alert_outbox (status, tenant, channel_id, alert_id);
