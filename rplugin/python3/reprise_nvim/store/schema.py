"""The store's tables, as the steps that make them."""

import string

# Text reaches the index already tokenised, so only white space may separate tokens.
_TOKENIZER = "ascii tokenchars '{}'".format(string.punctuation.replace("'", "''"))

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
    # These hold all that a listing filters by, so that it reads only the rows that it returns.
    "CREATE INDEX sessions_by_time ON sessions (pinned, updated_at, num, archived, agent)",
    """CREATE INDEX sessions_by_project
        ON sessions (project, pinned, updated_at, num, archived, agent)""",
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
    # Searchable text, tokenised and cut into parts. Key -1 is the title. The high bits of `num`
    # are the session, so that a hit in the index names its session without a lookup.
    """CREATE TABLE passages (
        num INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key INTEGER NOT NULL,
        part INTEGER NOT NULL,
        tokens TEXT NOT NULL,
        UNIQUE (session, key, part)
    )""",
    """CREATE VIRTUAL TABLE search USING fts5 (
        tokens, content = passages, content_rowid = num,
        detail = none, columnsize = 0, prefix = '1 2', tokenize = "{}"
    )""".format(_TOKENIZER.replace('"', '""')),
    """CREATE TRIGGER passage_removed AFTER DELETE ON passages BEGIN
        INSERT INTO search (search, rowid, tokens) VALUES ('delete', old.num, old.tokens);
    END""",
    "CREATE TABLE search_merges (count INTEGER NOT NULL)",
    "INSERT INTO search_merges VALUES (0)",
    # What has yet to be indexed: an entry's passages from `part` on.
    """CREATE TABLE stale (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key INTEGER NOT NULL,
        part INTEGER NOT NULL,
        PRIMARY KEY (session, key)
    ) WITHOUT ROWID""",
    """CREATE TRIGGER session_added AFTER INSERT ON sessions BEGIN
        INSERT INTO stale VALUES (new.num, -1, 0);
    END""",
    """CREATE TRIGGER title_changed AFTER UPDATE OF agent_title, user_title ON sessions
    WHEN new.agent_title != old.agent_title OR new.user_title != old.user_title BEGIN
        INSERT INTO stale VALUES (new.num, -1, 0) ON CONFLICT (session, key) DO UPDATE SET part = 0;
    END""",
    """CREATE TRIGGER entry_added AFTER INSERT ON entries BEGIN
        INSERT INTO stale VALUES (new.session, new.key, 0);
    END""",
    """CREATE TRIGGER entry_changed AFTER UPDATE OF data ON entries BEGIN
        INSERT INTO stale VALUES (new.session, new.key, 0)
        ON CONFLICT (session, key) DO UPDATE SET part = 0;
    END""",
    # Passages overlap, so new text can reach into the last but one.
    """CREATE TRIGGER entry_grew AFTER INSERT ON appends BEGIN
        INSERT INTO stale SELECT new.session, new.key, max(0, coalesce(max(part), 0) - 1)
        FROM passages WHERE session = new.session AND key = new.key ON CONFLICT DO NOTHING;
    END""",
    """CREATE TRIGGER entry_removed AFTER DELETE ON entries BEGIN
        DELETE FROM appends WHERE session = old.session AND key = old.key;
        DELETE FROM passages WHERE session = old.session AND key = old.key;
        DELETE FROM stale WHERE session = old.session AND key = old.key;
    END""",
)

VERSION_2 = (
    "CREATE TABLE version (number INTEGER NOT NULL)",
    "INSERT INTO version VALUES (2)",
    # A session's folder and project as the disk knows them, whatever they are called later.
    """CREATE TABLE homes (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        path TEXT NOT NULL,
        mark TEXT NOT NULL,
        PRIMARY KEY (session, path)
    )""",
    "CREATE INDEX homes_by_mark ON homes (mark, path)",
    # Projects that the user has said are not a folder that is gone.
    "CREATE TABLE unrelated (project TEXT, gone TEXT, PRIMARY KEY (project, gone)) WITHOUT ROWID",
    # Deleted sessions of which the store's files may still hold scraps.
    "CREATE TABLE unwiped (id TEXT PRIMARY KEY) WITHOUT ROWID",
)


def is_kind(kind: str, data: str = "data") -> str:
    """SQL for whether a packed entry is of this kind, which is the first thing in it."""
    start = b"\xa4kind" + bytes([0xA0 + len(kind)]) + kind.encode()
    return f"substr({data}, 2, {len(start)}) = x'{start.hex()}'"


VERSION_3 = (
    # What a turn did to a file. `key` is that of the entry that lists it; see `deltas.Delta`.
    """CREATE TABLE deltas (
        num INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        run TEXT NOT NULL,
        key INTEGER NOT NULL,
        at REAL NOT NULL,
        tree TEXT NOT NULL,
        path TEXT NOT NULL,
        source TEXT NOT NULL,
        sample BLOB NOT NULL,
        base TEXT NOT NULL,  -- the run whose outline of this file `outline` is packed against
        outline BLOB NOT NULL,
        edits BLOB NOT NULL,
        text BLOB NOT NULL,
        UNIQUE (session, run, path)
    )""",
    "CREATE INDEX deltas_by_path ON deltas (path, session, at)",
    # Lists of changes that have no deltas yet. A trigger, so that no kill and no older version
    # can store the one without the other.
    """CREATE TABLE unrecorded (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        key INTEGER NOT NULL,
        PRIMARY KEY (session, key)
    ) WITHOUT ROWID""",
    f"""CREATE TRIGGER changes_listed AFTER INSERT ON entries
    WHEN {is_kind("changes", "new.data")} BEGIN
        INSERT INTO unrecorded VALUES (new.session, new.key) ON CONFLICT DO NOTHING;
    END""",
    f"INSERT INTO unrecorded SELECT session, key FROM entries WHERE {is_kind('changes')}",
    # Counts a session's turns without reading them.
    f"CREATE INDEX prompts_in_order ON entries (session, position) WHERE {is_kind('prompt')}",
    # Entries whose output, thoughts or changed lines have yet to be indexed, the latest first.
    """CREATE TABLE stale_work (
        num INTEGER PRIMARY KEY,
        session INTEGER NOT NULL,
        key INTEGER NOT NULL,
        UNIQUE (session, key),
        FOREIGN KEY (session, key) REFERENCES entries (session, key) ON DELETE CASCADE
    )""",
    """CREATE TRIGGER said_indexed AFTER DELETE ON stale BEGIN
        DELETE FROM stale_work WHERE session = old.session AND key = old.key;
        INSERT INTO stale_work SELECT NULL, session, key FROM entries
        WHERE session = old.session AND key = old.key;
    END""",
    "INSERT INTO stale_work SELECT NULL, session, key FROM entries ORDER BY session, key",
)

MIGRATIONS = (VERSION_1, VERSION_2, VERSION_3)
"""The table `version` counts those that a store has had."""

FORMAT = 1
"""SQLite's `user_version`. Code refuses a higher one, even in a Neovim that is already running and
has unsaved text. So it stays while older code can still write correctly: add, and do not alter."""
