# An in-memory database lasts as long as its one connection.
production: &memory
  adapter: sqlite3
  database: ":memory:"
  pool: 1
  idle_timeout: 0
development:
  <<: *memory
test:
  <<: *memory
