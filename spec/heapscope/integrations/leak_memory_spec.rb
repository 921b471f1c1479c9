# frozen_string_literal: true

require "heapscope/rspec"

RSpec.describe "leak_memory" do
  let(:failure) { RSpec::Expectations::ExpectationNotMetError }

  before { @visits = [] }

  def visit = @visits << Object.new

  it "passes on work that keeps nothing" do
    expect { Array.new(100) { Object.new } }.not_to leak_memory
  end

  it "fails with the holder, its rate and its line" do
    line = method(:visit).source_location.last

    expect { expect { visit }.not_to leak_memory.cycles(8) }
      .to raise_error(failure, /self\.@visits .*\+1 object a cycle.*(leak_memory_spec.rb:#{line}|No allocation sites)/m)
  end

  it "takes its cycles and warm-up from the chain" do
    expect { visit }.to leak_memory.cycles(4).warmup(1)
    expect(@visits.size).to eq(5)
  end

  it "ignores a holder without changing the config" do
    expect { visit }.not_to leak_memory.cycles(8).ignoring(/@visits/)
    expect { visit }.to leak_memory.cycles(8).ignoring("@visits[*].other")
  end

  it "fails either way round when the run is inconclusive" do
    expect { expect { nil }.to leak_memory.cycles(2) }.to raise_error(failure, /Inconclusive/)
    expect { expect { nil }.not_to leak_memory.cycles(2) }.to raise_error(failure, /Inconclusive/)
  end

  it "fails either way round on a failed expectation in a late cycle" do
    %i[to not_to].each do |way|
      @visits.clear
      expect { expect { expect(visit.size).to be < 30 }.public_send(way, leak_memory) }.to raise_error(failure, /< 30/)
    end
  end

  it "is not fooled by RSpec's record of a stubbed call" do
    mailer = double(deliver: true)

    expect { mailer.deliver("hello #{rand}") }.not_to leak_memory.cycles(8)
  end
end
