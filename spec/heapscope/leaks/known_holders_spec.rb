# frozen_string_literal: true

# Holds each entry of src/aside.rs against the library that it names.
RSpec.describe "A leak hunt beside a library that keeps records" do
  # `work` is given a new `order` each time. It is hunted as it is, and then while KEPT keeps the same orders.
  def hunt(setup, work)
    ruby_json(<<~RUBY)
      require "logger"
      Order = Struct.new(:id)
      Gate = Class.new { def pass(*) = nil }
      KEPT = []
      #{setup}
      serial = 0
      results = [false, true].map do |keep|
        report = HeapScope.retention_test(cycles: 8, warmup: 2) do
          order = Order.new(serial += 1)
          KEPT << order if keep
          #{work}
        end
        { verdict: report.verdict, holders: report.holders.map(&:path), reasons: report.set_aside.map(&:reason) }
      end
      puts JSON.generate(results)
    RUBY
  end

  def be_set_aside_as(reason)
    match([{ verdict: "healthy", holders: [], reasons: include(include(reason)) },
           include(verdict: "leaking", holders: ["KEPT"])])
  end

  def self.sets_aside(what, reason, work)
    it("sets aside #{what}, and finds a leak beside it") { expect(hunt(setup, work)).to be_set_aside_as(reason) }
  end

  it "doubts a worker's small steady rise, unless it is in what Rails drops with the request" do
    verdicts = %w[@batch @query_cache].map do |variable|
      Dir.mktmpdir do |dir|
        run_ruby(<<~RUBY, dir).check!
          rows = (CONNECTION = Object.new).instance_variable_set(:#{variable}, {})
          8.times do |number|
            rows[number] = "x" * 20_000
            HeapScope::Heap.capture.save("\#{ARGV[0]}/\#{number}.heap")
          end
        RUBY
        result = run_command(*Subprocess::RUBY, "exe/heapscope", "leaks", *Dir["#{dir}/*.heap"], "--json")
        JSON.parse(result.stdout).dig("summary", "verdict")
      end
    end
    expect(verdicts).to eq(%w[inconclusive healthy])
  end

  describe "Ruby" do
    let(:setup) { "OUTBOX = SizedQueue.new(500); OTHER = SizedQueue.new(10**9)" }

    sets_aside "a SizedQueue", "the code bounds it", "OUTBOX << order"

    it "reports a growing list of SizedQueues" do
      expect(hunt("QUEUES = []", "QUEUES << (SizedQueue.new(5) << order)").first).to include(holders: ["QUEUES"])
    end

    it "reports the program's own Hash of compiled code, which a default pattern matches" do
      expect(hunt("CODE = {}", "CODE[order.id] = RubyVM::InstructionSequence.compile('1')").first)
        .to include(holders: ["CODE"])
    end
  end

  # These stand in for the recorders of Rails 7.1 and 8.1, which are lists in the thread's execution state.
  { "assert_error_reported" => "ErrorReporterAssertions::ErrorCollector::Report",
    "assert_event_reported" => "EventReporterAssertions::EventCollector::Event" }.each do |assertion, entry|
    describe assertion do
      let(:setup) { <<~RUBY }
        *outer, last = "ActiveSupport::Testing::#{entry}".split("::")
        record = outer.reduce(Object) { |it, name| it.const_set(name, Module.new) }.const_set(last, Struct.new(:item))
        Thread.current[:state] = { recorders: [[]] }
      RUBY

      sets_aside "its records", assertion, "Thread.current[:state][:recorders].first << record.new(order)"
    end
  end

  describe "RSpec" do
    let(:setup) { 'require "rspec/mocks/standalone"; gate = spy' }

    sets_aside "calls, doubles, stubs and constants", "RSpec records", <<~RUBY
      gate.pass(order); allow(gate).to receive(:open).with(order); double(order:).order; stub_const("LAST", order)
      allow_any_instance_of(Gate).to receive(:pass); Gate.new.pass(order)
    RUBY
  end

  describe "Mocha" do
    let(:setup) { 'require "mocha/api"; extend Mocha::API, Mocha::Hooks; mocha_setup; Gate.any_instance.stubs(:pass)' }

    sets_aside "calls, mocks, stubs and states", "Mocha records",
               'Gate.new.pass(order); Gate.stubs(:open).with(order); stub(order:).order; order.stubs(:id); states("a")'
  end

  describe "Minitest" do
    let(:setup) { 'require "minitest/mock"; gate = Minitest::Mock.new' }

    sets_aside "a mock's calls", "Minitest records", "gate.expect(:pass, nil, [order]); gate.pass(order)"
  end

  # Debian installs Mail, and what WebMock needs, for the system's Ruby alone.
  describe "WebMock", :native_gems do
    let(:setup) { 'require "webmock"; extend WebMock::API; WebMock.enable!; stub_request(:post, /127\.0\.0\.1/)' }

    sets_aside "requests", "WebMock records", 'Net::HTTP.post(URI("http://127.0.0.1/orders"), order.id.to_s)'
    sets_aside "ever new URLs", "WebMock remembers", <<~'RUBY'
      stub_request(:get, "http://127.0.0.1/orders/#{order.id}"); Net::HTTP.get(URI("http://127.0.0.1/orders/#{order.id}"))
    RUBY
  end

  describe "Mail", :native_gems do
    let(:setup) { 'require "mail"; Mail.defaults { delivery_method :test }' }

    sets_aside "deliveries", "keeps every mail",
               'Mail.deliver(from: "a@example.com", to: "b@example.com", subject: order.id.to_s, body: "Sent.")'
  end

  describe "I18n", :frameworks do
    let(:setup) { <<~'RUBY' }
      require "i18n"
      I18n.available_locales = locales = [:en, *Array.new(30) { :"l#{_1}" }]
      locales.each { |locale| I18n.t(:title, locale:) }
    RUBY

    sets_aside "transliterators", "I18n builds", 'I18n.transliterate("a", locale: locales[order.id])'

    it "sets aside the transliterators of a backend that is of the app's own class" do
      backend = 'require "i18n"; I18n.backend = (Texts = Class.new(I18n::Backend::Simple)).new; '
      expect(hunt(backend + setup, 'I18n.transliterate("a", locale: locales[order.id])'))
        .to be_set_aside_as("I18n builds")
    end

    it "reports keys that are made from data, which I18n keeps for ever" do
      expect(hunt(setup, 'I18n.t("order_%d" % order.id)').first).to include(holders: [/@@normalized_key_cache/])
    end
  end

  describe "Sidekiq", :native_gems do
    let(:setup) { 'require "sidekiq"; require "sidekiq/testing"; Ship = Class.new { include Sidekiq::Worker }' }

    sets_aside "fake jobs", "Sidekiq's fake mode", "Ship.perform_async(order.id)"
  end

  describe "Rails", :native_gems do
    let(:setup) { <<~RUBY }
      require "active_support/all"
      %w[active_job active_record action_view].each { require _1 }
      ActiveJob::Base.logger = Logger.new(nil)
      ActiveJob::Base.queue_adapter = :test
      class Ship < ActiveJob::Base; def perform(*) = nil; end
      ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
      (connection = ActiveRecord::Base.connection).create_table(:parcels)
      class Parcel < ActiveRecord::Base; after_commit { nil }; end
      CACHE = ActiveSupport::Cache::MemoryStore.new
      VIEWS = ActionView::LookupContext.new(["examples/shop/app/views"])
    RUBY

    sets_aside "jobs", "ActiveJob's test adapter",
               "[true, false].each { Ship.queue_adapter.perform_enqueued_jobs = _1; Ship.perform_later(order.id) }"
    sets_aside "a fixture transaction's savepoints", "keeps its savepoints",
               "connection.transaction_open? or connection.begin_transaction(joinable: false); Parcel.create!"
    sets_aside "a fixture transaction's records", "keeps its records", <<~RUBY
      connection.transaction_open? or connection.begin_transaction(joinable: false)
      connection.add_transaction_record(Parcel.new)
    RUBY
    sets_aside "prepared statements", "the code bounds it",
               'connection.exec_query("SELECT ? + %d" % order.id, "Sum", [1], prepare: true)'
    sets_aside "a MemoryStore", "the code bounds it", "CACHE.write(order.id, order)"
    sets_aside "looked-up templates", "resolver cache", 'VIEWS.exists?("page_%d" % order.id)'

    it "reports the records of a transaction that is no test's" do
      expect(hunt(setup, "connection.transaction_open? or connection.begin_transaction; Parcel.create!").first)
        .to include(holders: [/@records\z/])
    end

    it "reports a MemoryStore whose bound is none" do
      unbounded = "#{setup}; ALL = ActiveSupport::Cache::MemoryStore.new(size: 1 << 40)"

      expect(hunt(unbounded, "ALL.write(order.id, order)").first).to include(holders: ["ALL.@data"])
    end

    it "sets aside what a view test rendered" do
      test = <<~RUBY
        #{setup}; require "action_controller"; require "action_view/test_case"
        class PageTest < ActionView::TestCase; end
        PAGE = PageTest.new("page").tap(&:setup_with_controller)
      RUBY
      work = 'PAGE.render(plain: "order %d" % order.id); PAGE.rendered_views.add("page", order:)'

      expect(hunt(test, work)).to be_set_aside_as("A view test")
    end

    it "reports what a long-lived view keeps in @data" do
      view = "#{setup}; VIEW = ActionView::Base.allocate; VIEW.instance_variable_set(:@data, [])"

      expect(hunt(view, "VIEW.instance_variable_get(:@data) << order").first).to include(holders: ["VIEW.@data"])
    end

    it "sets aside the query cache of a transactional test, and finds a leak beside it" do
      skip "needs Rails 7.2" if Gem::Specification.find_by_name("activerecord").version < Gem::Version.new("7.2")
      in_test = "#{setup}; connection.pool.pin_connection!(true); connection.enable_query_cache!; connection = nil"

      expect(hunt(in_test, "Parcel.find_by(id: order.id)")).to be_set_aside_as("query cache of a test's connection")
    end
  end
end
