-- Format 2. Times are milliseconds since 1970. Each `body` is a record of model.py, as JSON unless
-- a comment says otherwise. A `version` numbers the transaction that last changed the row. For a
-- scope, result, run or table event, only transactions without a destination count.

-- What the tools said. Nothing in this part depends on a destination.

CREATE TABLE counters (
    name TEXT PRIMARY KEY,  -- 'version'; 'expired at'
    value INTEGER NOT NULL
);

-- A recipe, a Soda pipeline, or OpenLineage as a whole.
CREATE TABLE origins (
    name TEXT PRIMARY KEY,
    fingerprint TEXT,  -- of the last run's inputs, for as long as all that it said still stands
    summary BLOB       -- of that run
);

CREATE TABLE scopes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    transformed INTEGER NOT NULL DEFAULT 0,  -- DataHub's transformers rewrite its proposals
    inventory_at INTEGER
);

CREATE TABLE inventories (
    scope INTEGER PRIMARY KEY,
    subjects BLOB NOT NULL  -- a JSON list, packed when long
);

-- Each subject belongs to the scope that made the latest statement on it.
CREATE TABLE subjects (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    scope INTEGER NOT NULL,
    at INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    digest BLOB,
    retired_at INTEGER,           -- NULL while it is current
    by_person INTEGER NOT NULL,   -- no inventory brings back what a person retired
    was_retired INTEGER NOT NULL,
    is_local INTEGER NOT NULL,    -- it was last changed without a destination
    version INTEGER NOT NULL
);
CREATE INDEX subjects_by_scope ON subjects (scope);
CREATE INDEX retirements ON subjects (version) WHERE retired_at IS NOT NULL;

CREATE TABLE statements (
    subject INTEGER PRIMARY KEY,
    body BLOB NOT NULL  -- a StatementBody as MessagePack, packed when long
);

-- The next three tables index the current statements, for the queries.

CREATE TABLE entities (
    subject INTEGER NOT NULL,
    urn TEXT NOT NULL,
    kind TEXT NOT NULL,  -- table, model, flow, job or dashboard
    node TEXT NOT NULL,  -- the URN it is shown under: for a model, that of its table
    name TEXT NOT NULL,
    body BLOB,           -- NULL for a table that is only pointed to
    UNIQUE (subject, urn)
);
CREATE INDEX entities_by_urn ON entities (urn);
CREATE INDEX entities_by_node ON entities (node);
CREATE INDEX models_by_urn ON entities (urn, node) WHERE urn != node;

CREATE TABLE edges (
    subject INTEGER NOT NULL,
    upstream TEXT NOT NULL,
    downstream TEXT NOT NULL,
    kind TEXT NOT NULL,  -- data; order, between jobs; columns, between tables at a job's two ends
    columns BLOB         -- JSON pairs of an upstream and a downstream column
);
CREATE INDEX edges_by_subject ON edges (subject);
CREATE INDEX edges_by_upstream ON edges (upstream);
CREATE INDEX edges_by_downstream ON edges (downstream);

CREATE TABLE checks (
    urn TEXT PRIMARY KEY,
    subject INTEGER NOT NULL,
    table_urn TEXT NOT NULL,
    env TEXT NOT NULL,  -- of its table; only results of the same env are its own
    body BLOB NOT NULL
);
CREATE INDEX checks_by_subject ON checks (subject);
CREATE INDEX checks_by_table ON checks (table_urn);

CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    check_urn TEXT NOT NULL,
    env TEXT NOT NULL,
    at INTEGER NOT NULL,
    run TEXT NOT NULL,
    outcome TEXT NOT NULL,
    scope INTEGER NOT NULL,
    version INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    quiet INTEGER NOT NULL DEFAULT 0,  -- an upgrade brought it to light, so it alerts nobody
    body BLOB NOT NULL,
    UNIQUE (check_urn, env, at, run)
);
CREATE INDEX local_results ON results (scope, version) WHERE version > 0;
CREATE INDEX troubles ON results (check_urn, env, at, outcome) WHERE outcome != 'pass';

-- With `troubles`, this tells each check's state without a search through its history.
CREATE TABLE result_times (
    check_urn TEXT NOT NULL,
    env TEXT NOT NULL,
    latest_at INTEGER NOT NULL,
    earlier_at INTEGER NOT NULL,  -- the time before that, even if its result has expired; or 0
    PRIMARY KEY (check_urn, env)
) WITHOUT ROWID;

CREATE TRIGGER note_result_time AFTER INSERT ON results BEGIN
    INSERT INTO result_times VALUES (new.check_urn, new.env, new.at, 0)
    ON CONFLICT (check_urn, env) DO UPDATE
    SET latest_at = max(latest_at, new.at), earlier_at = max(earlier_at, min(latest_at, new.at))
    WHERE latest_at != new.at;
END;

CREATE TABLE runs (
    urn TEXT NOT NULL,
    env TEXT NOT NULL,  -- empty where `of_urn` has the env, or it is not known
    of_urn TEXT NOT NULL,
    at INTEGER NOT NULL,
    outcome TEXT,
    mapped_in TEXT,     -- for an instance of a mapped task, its DAG run
    scope INTEGER NOT NULL,
    version INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (urn, env)
);
CREATE INDEX runs_by_job ON runs (of_urn, env, at);
CREATE INDEX local_runs ON runs (scope, version) WHERE version > 0;

-- A table was written, measured or retired.
CREATE TABLE table_events (
    urn TEXT NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    run TEXT NOT NULL,
    scope INTEGER NOT NULL,
    version INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (urn, kind, at, run, scope)
);
CREATE INDEX local_table_events ON table_events (scope, version) WHERE version > 0;

CREATE TABLE memory (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    recorded_at INTEGER,  -- NULL for what outlasts the retention period
    value BLOB NOT NULL,  -- a MemoryRecord as JSON, packed when long
    UNIQUE (kind, key)
);

-- Input that a receiver has acknowledged, and that is not yet recorded.
CREATE TABLE spool (
    path TEXT PRIMARY KEY,
    folder TEXT NOT NULL,  -- empty for an entry that waits
    data BLOB NOT NULL     -- packed when long
);

-- What each alert channel was told. A server's incidents count as a channel without messages.

CREATE TABLE channels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,      -- a digest, never a URL
    name TEXT NOT NULL,
    seen_at INTEGER NOT NULL,      -- when it was last in the settings, to within a day
    last_result INTEGER NOT NULL,  -- how far a SQL log has followed the results
    problem TEXT
);

CREATE TABLE alerted (
    channel INTEGER NOT NULL,
    check_urn TEXT NOT NULL,
    state TEXT NOT NULL,  -- a check that passes has no row
    since INTEGER NOT NULL,
    PRIMARY KEY (channel, check_urn)
) WITHOUT ROWID;

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel INTEGER NOT NULL,
    queued_at INTEGER NOT NULL,
    rejection TEXT,     -- NULL while it waits
    body BLOB NOT NULL  -- a Message of alerts/message.py as JSON, packed when long
);

-- What each destination should hold. Nothing below is shared between two destinations.

CREATE TABLE destinations (
    id INTEGER PRIMARY KEY,
    address TEXT NOT NULL UNIQUE,  -- a server's URL without credentials, 'file' or a pipeline
    problem TEXT,                  -- why the last request failed; NULL once one succeeds
    problem_at INTEGER,
    version INTEGER NOT NULL DEFAULT 0  -- the retirements up to this one were proposed to it
);

CREATE TABLE subscriptions (
    scope INTEGER NOT NULL,
    destination INTEGER NOT NULL,
    version INTEGER NOT NULL,  -- the last one of the scope that was turned into proposals
    PRIMARY KEY (scope, destination)
) WITHOUT ROWID;

CREATE TABLE feeds (
    id INTEGER PRIMARY KEY,
    destination INTEGER NOT NULL,
    origin TEXT NOT NULL,
    refreshed_at INTEGER NOT NULL,
    UNIQUE (destination, origin)
);

-- The latest value of each aspect. A row keeps its id, and ids give the order of sending.
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    destination INTEGER NOT NULL,
    urn TEXT NOT NULL,
    aspect TEXT NOT NULL,
    key TEXT NOT NULL,
    mode INTEGER NOT NULL,
    feed INTEGER NOT NULL,
    subject INTEGER,      -- in a shared aspect: the statement whose items these are
    recorded_at INTEGER,  -- NULL for what outlasts the retention period
    value BLOB NOT NULL,  -- JSON, packed when long; for a patch, its `add` operations
    UNIQUE (destination, urn, aspect, key)
);
CREATE INDEX claims_by_subject ON proposals (subject, destination) WHERE subject IS NOT NULL;
CREATE INDEX removed_tables ON proposals (mode) WHERE mode = 6;

CREATE TABLE outbox (
    proposal INTEGER PRIMARY KEY,
    destination INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',  -- or rejected, or dropped
    revision INTEGER NOT NULL DEFAULT 0,    -- grows when the value changes, even in flight
    timeouts INTEGER NOT NULL DEFAULT 0,
    changed_at INTEGER NOT NULL DEFAULT (CAST((julianday() - 2440587.5) * 86400000 AS INTEGER)),
    reason TEXT,
    removals BLOB                           -- JSON paths that a patch has yet to take back
);
CREATE INDEX outbox_by_state ON outbox (destination, state);

-- No proposal can be written without being queued in the same transaction.
CREATE TRIGGER queue_new_proposal AFTER INSERT ON proposals BEGIN
    INSERT INTO outbox (proposal, destination) VALUES (new.id, new.destination);
END;

CREATE TRIGGER queue_changed_proposal AFTER UPDATE OF mode ON proposals BEGIN
    INSERT INTO outbox (proposal, destination) VALUES (new.id, new.destination)
    ON CONFLICT (proposal) DO UPDATE SET state = 'waiting', reason = NULL, revision = revision + 1;
END;

-- What changed, and what the alerts hold back.

CREATE TABLE changes (
    urn TEXT NOT NULL,   -- a table, job or dashboard; for a model, its table
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    item TEXT NOT NULL,  -- the column, or the URN of the check, owner or upstream
    recorded_at INTEGER NOT NULL,
    body BLOB NOT NULL,  -- a KeptChange as JSON, packed when long
    PRIMARY KEY (urn, at, kind, item)
);
CREATE INDEX changes_by_time ON changes (at);

CREATE INDEX failed_runs ON runs (of_urn, at) WHERE outcome IN ('failure', 'up_for_retry');

-- Runs that had failed under format 1, which did not alert on them.
CREATE TABLE quiet_runs (
    urn TEXT PRIMARY KEY
);

CREATE TABLE mutes (
    urn TEXT PRIMARY KEY,
    ends_at INTEGER NOT NULL,
    body BLOB NOT NULL  -- a Mute as JSON
);

CREATE TABLE reminders (
    channel INTEGER NOT NULL,
    failure TEXT NOT NULL,  -- as `check_urn` in `alerted`
    cause TEXT,             -- the table upstream that must be mended first
    since INTEGER NOT NULL,
    PRIMARY KEY (channel, failure)
);

-- What the monitors have learned. Both tables are empty while `monitors` is off.

CREATE TABLE monitors (
    check_urn TEXT PRIMARY KEY,
    table_urn TEXT NOT NULL,
    quantity TEXT NOT NULL,
    metric TEXT NOT NULL,
    source TEXT NOT NULL,
    scope TEXT NOT NULL,
    reporter TEXT,                 -- the check, model or job without which it is retired
    last_at INTEGER NOT NULL,
    needed_from INTEGER NOT NULL,  -- later measurements outlast the retention period
    due_at INTEGER,                -- when the table's next update is late
    is_overdue INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL
);
CREATE INDEX monitors_by_table ON monitors (table_urn);

CREATE TABLE measurements (
    check_urn TEXT NOT NULL,
    at INTEGER NOT NULL,
    value REAL NOT NULL,
    forecast REAL,
    low REAL,  -- NULL while it is learning
    high REAL,
    run TEXT NOT NULL,
    recorded_at INTEGER NOT NULL,
    PRIMARY KEY (check_urn, at)
) WITHOUT ROWID;
