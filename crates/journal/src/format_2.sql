-- The objects whose writes the run of an audit's writer shares with the run of the whole log. Format 1 copied those
-- writes for each writer, and such copies stay.
CREATE TABLE shared_object (
    run       INTEGER NOT NULL REFERENCES run,
    log       INTEGER NOT NULL REFERENCES run,
    kind      TEXT NOT NULL,
    namespace TEXT NOT NULL,
    name      TEXT NOT NULL,
    writes    INTEGER NOT NULL, -- How many the log has.
    PRIMARY KEY (run, kind, namespace, name)
) WITHOUT ROWID;
CREATE INDEX shared_by_object ON shared_object (kind COLLATE NOCASE, name, namespace);

-- What a report says of a run beside its findings, such as the names of its steps and what it could not show.
CREATE TABLE summary (
    run  INTEGER PRIMARY KEY REFERENCES run,
    body INTEGER NOT NULL REFERENCES body
);

DROP VIEW IF EXISTS writes;
CREATE VIEW writes AS
SELECT run, seq, event, reconcile, manager, verb, api_version, kind, namespace, name, status, changed,
       (SELECT json FROM body WHERE id = any_write.request) AS request,
       (SELECT json FROM body WHERE id = any_write.patch) AS patch, time, writer, audit_id
FROM (
    SELECT run, seq, event, reconcile, manager, verb, api_version, kind, namespace, name, status, changed,
           request, patch, time, writer, audit_id
    FROM write
    UNION ALL
    -- The window has a query of its own, so that SQLite applies a condition on `run` first.
    SELECT * FROM (
        SELECT shared.run, CAST(row_number() OVER (PARTITION BY shared.run ORDER BY seq) - 1 AS INTEGER),
               event, reconcile, manager, verb, api_version, write.kind, write.namespace, write.name, status, changed,
               request, patch, time, writer, audit_id
        FROM shared_object AS shared CROSS JOIN write INDEXED BY write_by_object
        ON write.kind = shared.kind COLLATE NOCASE AND write.name = shared.name
           AND write.namespace = shared.namespace AND write.run = shared.log
    )
) AS any_write;
