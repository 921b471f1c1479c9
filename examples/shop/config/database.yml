# An in-memory database lasts as long as its one connection.
<%= Rails.env %>:
  adapter: sqlite3
  database: ":memory:"
  pool: 1
  idle_timeout: 0
