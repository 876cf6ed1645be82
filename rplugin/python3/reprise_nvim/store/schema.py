"""The store's tables. `user_version` counts the steps of MIGRATIONS that have been applied."""

VERSION_1 = (
    """CREATE TABLE sessions (
        num INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        agent TEXT NOT NULL,
        history TEXT NOT NULL,
        provider_id TEXT,
        agent_title TEXT NOT NULL DEFAULT '',
        user_title TEXT NOT NULL DEFAULT '',
        cwd TEXT NOT NULL,
        folder TEXT NOT NULL,  -- cwd with symlinks resolved
        project TEXT NOT NULL,
        updated_at REAL NOT NULL,
        listed_at REAL NOT NULL DEFAULT 0,
        synced_at REAL NOT NULL DEFAULT 0,
        stored INTEGER NOT NULL DEFAULT 0,
        heard INTEGER NOT NULL DEFAULT 0,
        pinned INTEGER NOT NULL DEFAULT 0,
        archived INTEGER NOT NULL DEFAULT 0,
        parent TEXT,
        revision INTEGER NOT NULL DEFAULT 0,  -- moves with each save, so readers notice
        UNIQUE (history, provider_id)
    )""",
    "CREATE INDEX sessions_by_time ON sessions (updated_at DESC)",
    # Small msgpack values that belong to a session: settings, unsent text, and the like.
    """CREATE TABLE notes (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        name TEXT NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (session, name)
    )""",
    """CREATE TABLE entries (
        num INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key INTEGER NOT NULL,
        position INTEGER NOT NULL,
        data BLOB NOT NULL,
        UNIQUE (session, key)
    )""",
    "CREATE INDEX entries_in_order ON entries (session, position)",
    # Text streamed since the entry's data was written, so that it is not rewritten each time.
    """CREATE TABLE appends (
        num INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key INTEGER NOT NULL,
        text TEXT NOT NULL
    )""",
    "CREATE INDEX appends_by_entry ON appends (session, key)",
    """CREATE TABLE queue (
        num INTEGER PRIMARY KEY,
        run TEXT NOT NULL UNIQUE,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        data BLOB NOT NULL
    )""",
    "CREATE INDEX queue_by_session ON queue (session)",
    # What the user can recall: sent prompts by run id, and a draft's text by the draft's id.
    """CREATE TABLE prompts (
        num INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        session_id TEXT NOT NULL,
        text TEXT NOT NULL
    )""",
    # Provider sessions that a listing must not turn into rows: we opened or deleted them.
    """CREATE TABLE unlisted (
        history TEXT NOT NULL,
        provider_id TEXT NOT NULL,
        PRIMARY KEY (history, provider_id)
    ) WITHOUT ROWID""",
    "CREATE TABLE deleted (id TEXT PRIMARY KEY) WITHOUT ROWID",
)

MIGRATIONS = (VERSION_1,)
