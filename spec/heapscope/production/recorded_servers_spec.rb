# frozen_string_literal: true

RSpec.describe "The recorder in a server", :native_gems do
  include_context "with a recorder"

  def in_shop(source, config:)
    run_ruby(<<~RUBY, env: { "RAILS_ENV" => "production" })
      require "./examples/shop/config/application"
      require "heapscope/railtie"
      Rails.application.configure { #{config} }
      require "./examples/shop/config/environment"
      def get(path) = Rack::MockRequest.new(Rails.application).get(path).status
      def die = Process.kill(:KILL, Process.pid)
      #{source}
    RUBY
  end

  let(:recording) { "config.heapscope.record_dir = Pathname(#{File.expand_path("records").dump})" }

  [false, true].each do |traces|
    it "notes a Rails request by its action, with traces #{traces ? "on" : "off"}" do
      result = in_shop(<<~RUBY, config: "#{recording}; config.heapscope.traces = #{traces}")
        puts get("/posts"), get("/s3cret"), HeapScope.traces.endpoints.size
        $stdout.flush
        PostsController.before_action { die }
        get("/posts/4711?token=s3cret")
      RUBY

      expect(result).to have_attributes(stdout: "200\n404\n#{traces ? 2 : 0}\n", stderr: "")
      expect(processes).to match([include(in_flight: [include(name: "PostsController#show")])])
      expect(contents).not_to match(%r{s3cret|posts/4711})
    end
  end

  it "notes an Active Job by its class, and takes Rails' settings" do
    settings = "config.heapscope.record_every = 5.minutes; config.heapscope.record_rss_limit = 2 << 30"
    in_shop("AnnouncePostJob.before_perform { die }; AnnouncePostJob.perform_now(1)",
            config: "#{recording}; #{settings}")

    expect(processes).to match([include(every: 300, rss_limit: 2 << 30, in_flight: [include(name: "AnnouncePostJob")])])
  end

  it "is stopped by heapscope's rake tasks, whose work is no real traffic" do
    File.write("Rakefile", <<~RUBY)
      require "heapscope/rake"
      HeapScope::Recorder.start(dir: "records")
      task(:work) { exit!(9) if HeapScope::Recorder.stop }
    RUBY

    expect(rake("heapscope:leaks", "TASK=work", chdir: Dir.pwd)).to exit_with(0)
  end

  it "is off unless it is asked for, and a wrong setting does not stop the boot" do
    off = in_shop("p Thread.list.filter_map(&:name).grep(/heapscope/), HeapScope::Recorder.stop", config: "")
    wrong = in_shop("p get('/posts')", config: "#{recording}; config.heapscope.record_every = -1")

    expect(off.stdout).to eq("[]\nfalse\n")
    expect(wrong).to have_attributes(stdout: "200\n", stderr: include("every must be a number above 0"))
  end

  it "names a leak in a Sidekiq job with the job's class, and keeps no argument" do
    with_redis do |redis|
      env = { "RECORD_DIR" => File.expand_path("records") }
      with_sidekiq("spec/heapscope/integrations/fixtures/recorded_jobs.rb", redis:, env:) do |sidekiq|
        expect { sidekiq.await("its death") { false } }.to raise_error(Subprocess::Failure)
      end
    end

    expect(postmortem).to include(
      holders: [include(path: "LeakyJob::SEEN", sources: [include(name: "LeakyJob")])],
      processes: [include(state: "killed", program: "sidekiq", in_flight: include(include(name: "LeakyJob")))]
    )
    expect(contents).not_to include("s3cret")
  end
end
