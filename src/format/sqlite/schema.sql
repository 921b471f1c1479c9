-- The three large indexes are added by sqlite.rs.

CREATE TABLE objects (
  id INTEGER PRIMARY KEY,
  class TEXT,
  bytes INTEGER,
  retained_bytes INTEGER,
  dominator INTEGER,
  path TEXT,
  library TEXT,
  retained_objects INTEGER,
  length INTEGER,
  name TEXT
);

CREATE TABLE refs (source INTEGER, target INTEGER, name TEXT, PRIMARY KEY (source, target, name)) WITHOUT ROWID;

CREATE TABLE roots (object INTEGER, name TEXT);
CREATE INDEX roots_by_object ON roots (object);

CREATE TABLE paths (path TEXT PRIMARY KEY, objects INTEGER, bytes INTEGER) WITHOUT ROWID;

CREATE TABLE libraries (name TEXT PRIMARY KEY, objects INTEGER, bytes INTEGER) WITHOUT ROWID;

CREATE TABLE sites (object INTEGER PRIMARY KEY, site TEXT, method TEXT, within TEXT, source TEXT, weight INTEGER);
CREATE INDEX sites_by_site ON sites (site);
