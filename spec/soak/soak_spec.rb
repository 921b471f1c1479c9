# frozen_string_literal: true

require_relative "run"
require_relative "unedited"

# `rake soak` sets the variables. Without them this is the short form that `rake matrix:rails` runs.
RSpec.describe "heapscope in Puma and Sidekiq, beside a control", :native_gems do
  known = Soak::Plan::ALLOCATORS.keys
  allocators = ENV.fetch("SOAK_ALLOCATORS", "glibc").then { _1 == "all" ? known : _1.split(/[ ,]+/) }
  raise "ALLOCATORS takes some of #{known.join(",")}" if allocators.empty? || (allocators - known).any?

  seed = Integer(ENV.fetch("SOAK_SEED", 1))
  seconds = (Float(ENV.fetch("SOAK_SECONDS", 8)) / allocators.size).ceil
  # Each way to watch, with its share of the time. The short form has only the first.
  ways = { Soak::Run => ["with everything on", 0.75], Soak::Unedited => ["inside heapscope run", 0.25] }
  ways.delete(Soak::Unedited) unless ENV.key?("SOAK_SECONDS")

  before { $stdout.sync = true }

  # RSpec would go on after one Ctrl-C, and leave the servers running after a second.
  around do |example|
    previous = trap("INT") do
      trap("INT", "IGNORE")
      warn "\nThe soak was interrupted, so this part has not passed."
      raise SignalException, "INT"
    end
    example.run
  ensure
    trap("INT", previous)
  end

  # After the control's own trouble, both sides start afresh for the time that is left.
  def soak(way, plan, repeat, deadline: Soak.now + plan.seconds, tries: 3)
    # Not under TMPDIR, because the path of a socket must be short.
    dir = Dir.mktmpdir("soak", "/tmp")
    way.new(plan, dir).call(deadline)
  rescue Soak::Trouble, Soak::ControlTrouble => e
    kept = "#{e.message}\nThe logs are in #{dir}. To repeat this part: #{repeat}"
    puts kept # RSpec says nothing until every part has ended.
    raise Soak::Trouble, kept, cause: nil if e.is_a?(Soak::Trouble)

    puts "That is no fault of heapscope's, which the control does not load."
    raise Soak::ControlTrouble, "The control failed each time, so this says nothing of heapscope." if tries == 1

    soak(way, plan, repeat, deadline:, tries: tries - 1)
  ensure
    FileUtils.rm_rf(dir) unless kept
  end

  allocators.product(ways.to_a).each do |allocator, (way, (words, share))|
    it "never stalls, and answers and exits as the control does, #{words}, under #{allocator} (seed #{seed})" do
      repeat = %(rake "soak[#{RUBY_VERSION[/\d+\.\d+/]}]" ALLOCATORS=#{allocator} SECONDS=#{seconds} SEED=#{seed})
      puts "\nSoak: #{repeat}"
      puts soak(way, Soak::Plan.new(allocator, seed, (seconds * share).ceil), repeat)
    end
  end
end
