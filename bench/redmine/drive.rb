# frozen_string_literal: true

# Boots the Redmine that `setup` unpacked, seeds it once, and sends it requests in-process.
#
#   require "./bench/redmine/drive"
#   Drive.warm
#   puts HeapScope.retention_test(cycles: 8) { Drive.run(8) }
#
# With LEAK=1, Ops::RequestAudit.@by_request keeps about 59 objects and 8 KB for each request.
# Warm, it has about 465,000 live objects; a request allocates 90,000 on average, and the Gantt page 350,000.

require "tmpdir"

ENV["RAILS_ENV"] = "production"
home = ENV.fetch("REDMINE_HOME") { File.join(Dir.tmpdir, "heapscope-redmine") }
require File.join(home, "redmine/config/environment")

# A fixed round of requests, and the data that they read.
module Drive
  PATHS = %w[/ /projects/demo /projects/demo/issues /issues/1 /projects/demo/wiki
             /projects/demo/activity /issues.json?limit=100 /projects/demo/issues/gantt].freeze
  TEXT = "h2. Steps\n\n* one *bold* item\n* see #2 and [[Wiki]]\n\n" \
         "<pre><code class=\"ruby\">def x; 1 + 1; end</code></pre>\n\n#{"Lorem ipsum dolor sit amet. " * 10}".freeze

  module_function

  def get(path)
    status = Rack::MockRequest.new(Rails.application).get(path, "HTTP_HOST" => "localhost").status
    raise "#{path} answered #{status}" unless status == 200
  end

  def run(requests, paths = PATHS) = requests.times { |i| get(paths[i % paths.size]) }
  def warm = run(PATHS.size * 3)

  def seed
    Setting.rest_api_enabled = "1"
    Setting.notified_events = []
    User.current = admin = User.find_by!(login: "admin")
    project = Project.create!(name: "Demo", identifier: "demo", is_public: true, trackers: Tracker.all,
                              enabled_module_names: %w[issue_tracking wiki gantt calendar news time_tracking])
    seed_issues(project, admin)
    content = WikiContent.new(text: TEXT * 5, author: admin)
    WikiPage.new(wiki: project.reload.wiki, title: "Wiki").save_with_content(content)
  ensure
    User.current = nil
  end

  def seed_issues(project, admin)
    200.times do |i|
      Issue.create!(project:, tracker: project.trackers[i % 3], author: admin, subject: "Issue #{i}",
                    description: TEXT, start_date: Date.today + (i % 20), due_date: Date.today + (i % 20) + 5)
    end
    10.times { |i| Issue.find(1).tap { |issue| issue.init_journal(admin, TEXT) }.update!(done_ratio: i * 10) }
  end
end

Project.transaction { Drive.seed } unless Project.exists?(identifier: "demo")
