-- The tables of format 1. A new journal gets these, and then each later format, as an old one does.

-- Each distinct JSON text once: requests, patches, events, snapshots and courses.
CREATE TABLE body (
    id     INTEGER PRIMARY KEY,
    sha256 BLOB NOT NULL UNIQUE,
    json   TEXT NOT NULL
);

CREATE TABLE run (
    id          INTEGER PRIMARY KEY,
    trace       TEXT NOT NULL,
    strategy    TEXT,
    writer      TEXT,
    kubernetes  TEXT NOT NULL,
    fixed_point INTEGER NOT NULL,
    reads       INTEGER NOT NULL,
    dry_runs    INTEGER NOT NULL,
    history     BLOB, -- A hash of the events, if there are any.
    finished    INTEGER NOT NULL -- Set in the transaction that stores the run's last rows.
);
CREATE INDEX run_by_history ON run (history);

CREATE TABLE event (
    run    INTEGER NOT NULL REFERENCES run,
    number INTEGER NOT NULL,
    body   INTEGER NOT NULL REFERENCES body,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;

CREATE TABLE write (
    run         INTEGER NOT NULL REFERENCES run,
    seq         INTEGER NOT NULL,
    event       INTEGER NOT NULL,
    reconcile   INTEGER,
    by_operator INTEGER NOT NULL,
    manager     TEXT NOT NULL,
    verb        TEXT NOT NULL,
    subresource TEXT,
    api_version TEXT NOT NULL,
    kind        TEXT NOT NULL,
    namespace   TEXT NOT NULL,
    name        TEXT NOT NULL,
    status      INTEGER NOT NULL,
    refusal     TEXT,
    changed     INTEGER, -- Null if a log does not show it.
    request     INTEGER NOT NULL REFERENCES body,
    patch       INTEGER NOT NULL REFERENCES body,
    snapshot    INTEGER REFERENCES body, -- Now and then the whole object afterwards, so that no fold is long.
    time        TEXT,
    writer      TEXT,
    audit_id    TEXT,
    PRIMARY KEY (run, seq)
) WITHOUT ROWID;
CREATE INDEX write_by_object ON write (kind COLLATE NOCASE, name, namespace);
CREATE INDEX write_of_definition ON write (run) WHERE kind = 'CustomResourceDefinition';

-- A finding or a note.
CREATE TABLE remark (
    id          INTEGER PRIMARY KEY,
    run         INTEGER NOT NULL REFERENCES run,
    finding     TEXT, -- Its short id, which a note lacks.
    code        TEXT NOT NULL,
    event       INTEGER NOT NULL,
    api_version TEXT NOT NULL,
    kind        TEXT NOT NULL,
    namespace   TEXT NOT NULL,
    name        TEXT NOT NULL
);
CREATE INDEX remark_by_run ON remark (run);
CREATE INDEX remark_by_finding ON remark (finding);

CREATE TABLE field (
    remark   INTEGER NOT NULL REFERENCES remark,
    position INTEGER NOT NULL,
    path     TEXT NOT NULL,
    reason   TEXT NOT NULL,
    cause    TEXT NOT NULL,
    fix      TEXT NOT NULL,
    course   INTEGER REFERENCES body, -- Its values through the write that proves a finding.
    PRIMARY KEY (remark, position)
) WITHOUT ROWID;

-- The writes, by seq in the same run, that prove a finding.
CREATE TABLE proof (
    remark INTEGER NOT NULL REFERENCES remark,
    seq    INTEGER NOT NULL,
    PRIMARY KEY (remark, seq)
) WITHOUT ROWID;

CREATE VIEW runs AS
SELECT id AS run, trace, strategy, writer, kubernetes, fixed_point, finished FROM run;

CREATE VIEW findings AS
SELECT run, code, event, api_version, kind, namespace, name, path, cause, fix, finding AS id
FROM remark JOIN field ON field.remark = remark.id
WHERE finding IS NOT NULL;
