# Add this job to .gitlab-ci.yml. A leak fails it, and is a failed test in the merge request.
memory:
  image: ruby:3.4
  variables:
    RAILS_ENV: production
    SECRET_KEY_BASE: not-a-secret
    # The requests are real, so give them a database of their own.
    DATABASE_URL: sqlite3:tmp/memory.sqlite3
  before_script:
    - bundle install
    - bundle exec rake db:setup
  script:
    - bundle exec rake heapscope:leaks PATHS=/,/posts OUTPUT=tmp/heapscope.xml
  artifacts:
    when: always
    reports:
      junit: tmp/heapscope.xml
