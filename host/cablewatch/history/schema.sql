-- Version 1. Every list and count that a page shows is answered from an index or from `tallies`.

CREATE TABLE about (trial INTEGER NOT NULL);  -- 1 if it holds demos and replays, 0 for a site's

-- One source, from one start of the monitor until it stops.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    device TEXT NOT NULL DEFAULT '',
    began_unix_s REAL NOT NULL
);

-- What is counted apart: a phase of a bay, as one kind of stream sees it.
CREATE TABLE places (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    bay TEXT NOT NULL,
    phase TEXT NOT NULL,
    stream TEXT NOT NULL,
    UNIQUE (source, bay, phase, stream)
);

-- Each combination that findings are filtered by. There are few, however many findings there are.
CREATE TABLE kinds (
    id INTEGER PRIMARY KEY,
    place INTEGER NOT NULL REFERENCES places,
    diagnosis TEXT NOT NULL,
    label TEXT NOT NULL,  -- as corrected
    counts INTEGER NOT NULL,  -- against the place
    UNIQUE (place, diagnosis, label, counts)
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    unix_s REAL NOT NULL,
    acknowledged_unix_s REAL,
    note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX events_by_time ON events (unix_s);

CREATE TABLE findings (
    id INTEGER PRIMARY KEY,
    event INTEGER NOT NULL REFERENCES events,
    unix_s REAL NOT NULL,  -- the event's
    run INTEGER NOT NULL REFERENCES runs,
    start_s REAL NOT NULL,
    kind INTEGER NOT NULL REFERENCES kinds,
    corrected INTEGER NOT NULL DEFAULT 0,
    waiting INTEGER NOT NULL,  -- it counts, and has not been acknowledged
    strike INTEGER REFERENCES places,  -- set on the one finding by which an event is counted there
    defect INTEGER REFERENCES defects,
    peak REAL,
    angle_deg REAL,
    waveform INTEGER REFERENCES waveforms,
    document TEXT NOT NULL  -- as `--json` printed it
);
CREATE INDEX findings_by_event ON findings (event);
CREATE INDEX findings_by_kind ON findings (kind, unix_s, event);
CREATE INDEX findings_waiting ON findings (kind, unix_s, event) WHERE waiting;
CREATE INDEX findings_waiting_by_run ON findings (run, start_s) WHERE waiting;
CREATE INDEX findings_corrected ON findings (kind, unix_s, event) WHERE corrected;
CREATE INDEX findings_by_defect ON findings (defect, kind, unix_s, event) WHERE defect IS NOT NULL;
CREATE INDEX findings_by_waveform ON findings (waveform) WHERE waveform IS NOT NULL;
CREATE INDEX strikes ON findings (strike, unix_s, event, peak, angle_deg) WHERE strike IS NOT NULL;

CREATE TABLE waveforms (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    header BLOB NOT NULL,  -- JSON
    samples BLOB NOT NULL  -- little-endian float32, one channel after another
);

CREATE TABLE defects (
    id INTEGER PRIMARY KEY,
    place INTEGER NOT NULL REFERENCES places,
    size REAL NOT NULL,
    shape BLOB NOT NULL,  -- of its first event
    count INTEGER NOT NULL DEFAULT 0,
    last_unix_s REAL NOT NULL
);
CREATE INDEX defects_by_place ON defects (place, last_unix_s);

CREATE TABLE tallies (
    place INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (place, hour)
) WITHOUT ROWID;

CREATE TRIGGER count_strikes AFTER UPDATE OF strike ON findings BEGIN
    UPDATE tallies SET count = count - 1
    WHERE place = old.strike AND hour = CAST(old.unix_s / 3600 AS INTEGER);
    INSERT INTO tallies SELECT new.strike, CAST(new.unix_s / 3600 AS INTEGER), 1
    WHERE new.strike IS NOT NULL ON CONFLICT DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER count_defects AFTER UPDATE OF defect ON findings BEGIN
    UPDATE defects SET count = count - 1 WHERE id = old.defect;
    UPDATE defects SET count = count + 1, last_unix_s = max(last_unix_s, new.unix_s)
    WHERE id = new.defect;
END;

CREATE TABLE alarms (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    source TEXT NOT NULL,
    subject TEXT NOT NULL,
    phase TEXT NOT NULL,
    level TEXT NOT NULL,
    rule TEXT NOT NULL,
    text TEXT NOT NULL,
    count INTEGER NOT NULL,
    raised_unix_s REAL NOT NULL,
    last_unix_s REAL NOT NULL,
    active INTEGER NOT NULL,  -- its cause is still there
    acknowledged_unix_s REAL,
    place INTEGER REFERENCES places,
    event INTEGER REFERENCES events  -- the latest
);
CREATE UNIQUE INDEX open_alarms ON alarms (kind, source, subject, phase)
WHERE active OR acknowledged_unix_s IS NULL;

-- For each minute that was watched, each channel's name, unit and mean RMS value, as JSON.
CREATE TABLE levels (
    source TEXT NOT NULL,
    minute INTEGER NOT NULL,
    channels TEXT NOT NULL,
    PRIMARY KEY (source, minute)
) WITHOUT ROWID;

-- The files that rotation made, which are the only ones that it may delete.
CREATE TABLE captures (
    id INTEGER PRIMARY KEY,
    folder BLOB NOT NULL,
    name TEXT NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    first_s REAL NOT NULL,
    last_s REAL  -- null while it is being written, and after a kill
);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    output TEXT NOT NULL,
    owner TEXT NOT NULL,
    destination TEXT NOT NULL,
    topic TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX outbox_by_owner ON outbox (output, owner, id);
