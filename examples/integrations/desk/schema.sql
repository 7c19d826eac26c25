CREATE TABLE IF NOT EXISTS orders (
    tenant     TEXT NOT NULL,
    id         TEXT NOT NULL,
    customer   TEXT NOT NULL,
    item       TEXT NOT NULL,
    cents      BIGINT NOT NULL,
    note       TEXT,
    shipped_at TIMESTAMP,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE IF NOT EXISTS tickets (
    tenant  TEXT NOT NULL,
    id      TEXT NOT NULL,
    version BIGINT NOT NULL,
    steps   TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE IF NOT EXISTS claims (
    tenant     TEXT NOT NULL,
    doubt      TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, doubt)
);
