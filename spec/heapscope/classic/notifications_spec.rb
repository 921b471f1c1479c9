# frozen_string_literal: true

RSpec.describe HeapScope::Notifications, :frameworks do
  def with_notifications(source)
    ruby_json(<<~RUBY)
      require "logger"
      require "active_support"
      require "active_support/notifications"
      N = ActiveSupport::Notifications
      #{source}
    RUBY
  end

  def probe(pattern, work)
    with_notifications(<<~RUBY)
      N.subscribe("sql.app") {}
      probe = HeapScope::Notifications::GrowthProbe.new(#{pattern.inspect}).start!
      4.times { #{work}; probe.sample! }
      result = probe.finish
      puts JSON.generate([result[:series], result[:trend][:pattern], result[:finding]&.code])
    RUBY
  end

  it "is unavailable and empty without ActiveSupport" do
    expect(ruby_json("n = HeapScope::Notifications; puts [n.available?, n.subscriber_counts].to_json")).to eq([false,
                                                                                                               {}])
  end

  it "counts the subscribers to each pattern" do
    counts = with_notifications(<<~RUBY)
      ["a", "a", /b/, nil].each { |pattern| N.subscribe(pattern) {} }
      N.unsubscribe(N.subscribe("gone") {})
      puts JSON.generate(HeapScope::Notifications.subscriber_counts)
    RUBY
    expect(counts).to eq(a: 2, "/b/": 1, "*": 1)
  end

  it "counts subscribers, not events" do
    expect(probe("sql.app", '100.times { N.instrument("sql.app") }; N.subscribe("other") {}'))
      .to eq([[1, 1, 1, 1, 1], "stable", nil])
  end

  { "sql.app" => '"sql.app"', /sql/ => '"sql.app"', nil => "/other/" }.each do |pattern, subscribed|
    it "raises HS005 when subscribers to #{pattern.inspect} pile up" do
      expect(probe(pattern, "N.subscribe(#{subscribed}) {}")).to eq([[1, 2, 3, 4, 5], "monotonic_growth", "HS005"])
    end
  end

  it "counts a Regexp's subscribers for an event that they hear" do
    expect(probe("sql.app", "N.subscribe(/sql/) {}; N.subscribe(/other/) {}").first).to eq([1, 2, 3, 4, 5])
  end
end
