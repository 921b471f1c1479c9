# Copy this to .github/workflows/memory.yml. A leak fails the job, and is marked on its line.
name: Memory

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  leaks:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      RAILS_ENV: production
      SECRET_KEY_BASE: not-a-secret
      # The requests are real, so give them a database of their own.
      DATABASE_URL: sqlite3:tmp/memory.sqlite3
    steps:
      - uses: actions/checkout@v4
      - uses: ruby/setup-ruby@v1
        with:
          bundler-cache: true
      - run: bundle exec rake db:setup
      - run: bundle exec rake heapscope:leaks PATHS=/,/posts OUTPUT=tmp/heapscope.html
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: heapscope
          path: tmp/heapscope.html
