# frozen_string_literal: true

RSpec.describe "The search of heapscope tune" do
  include Tuning

  def result(...) = made_up_search(...).first.to_h
  def text(...) = made_up_search(...).first.to_text

  let(:idle) { ("k".."t").to_h { [_1, [1, 1]] } }

  it "combines the best of each group, and leaves out what does nothing" do
    effects = { "a1" => [0.8, 1], "a2" => [0.95, 1], "f" => [0.94, 1], "f+" => [0.85, 0.95], "g" => [1.1, 1], **idle }
    results = (1..20).map { result(effects, seed: _1) }

    expect(results.map { _1[:best][:env].keys }).to all(include("A1", "F", "F_MORE"))
    expect(results.count { _1[:best][:name] == "a1 + f+" }).to be >= 18
    expect(results).to all(include(ending: :confirmed, best: include(pss_bytes: be_within(2e7).of(5e8 * 0.8 * 0.85))))
  end

  it "hardly ever recommends anything where all differences are noise" do
    results = (1..100).map { result(idle, seed: _1, noise: 0.04) }

    expect(results.count { _1[:ending] == :confirmed }).to be <= 1
    expect(results.reject { _1[:ending] == :confirmed }.map { _1[:best] }).to all(include(name: "as it is", env: {}))
  end

  it "takes a longer form only if it beats the shorter one" do
    names = (1..40).map { result({ "a" => [0.8, 1], "a+" => [0.8, 1] }, seed: _1)[:best][:name] }

    expect(names.count("a")).to be >= 36
  end

  it "takes no saving that costs CPU time, unless another remedy has saved that much" do
    expect(result({ "a" => [0.9, 1.3] })).to include(ending: :nothing, best: include(name: "as it is"))
    expect(result({ "b" => [0.8, 0.85], "g" => [0.88, 1.08], **idle })[:best][:name]).to eq("b + g")
  end

  it "takes no trade whose cost is lost in the noise of CPU time, and names it" do
    outcomes = (1..10).map { made_up_search({ "a" => [0.8, 1], "g" => [0.7, 1.02], **idle }, seed: _1).first }

    expect(outcomes.map { _1.to_h[:best][:env].keys }).to all(include("A").and(satisfy { !_1.include?("G") }))
    expect(outcomes.first.to_text).to include(%(seems to cost CPU time: a + g. Its Dockerfile also has ENV G="1"))
  end

  it "makes its claim from fresh and longer trials, by turns, and keeps to its time" do
    outcome, lab = made_up_search({ "a" => [0.8, 1], **idle })
    names, lengths = lab.log.last(6).transpose

    expect(names).to eq(["as it is", "a", "a", "as it is", "as it is", "a"])
    expect(lengths.uniq).to contain_exactly(be > 2)
    expect(outcome.to_h[:best]).to include(runs: 3, cpu_seconds: be_within(2).percent_of(10 * lengths.first))
    expect(lab.seconds_left).to be_positive
  end

  it "gives standard errors that the true value is within twice of, nearly always" do
    bests = (1..100).map { result({ "a" => [0.8, 1] }, seed: _1)[:best] }

    expect(bests.count { (_1[:pss_bytes] - 4e8).abs < 2 * _1[:pss_bytes_error] }).to be_between(80, 97)
  end

  it "puts out a remedy that fails or gives a wrong response, however much it saves" do
    outcome, = made_up_search({ "a" => :wrong, "b" => :fails, "c" => [0.9, 1] })

    expect(outcome.to_h[:best][:name]).to eq("c")
    expect(outcome.to_text).to include("Ruled out: a, because path 1 (/) was answered with another body.",
                                       "Ruled out: b, because the server exited with status 1.")
  end

  it "gives its best so far when it is interrupted, and says that this is not confirmed" do
    effects = { "a" => [0.7, 1], "b" => [1, 1], "c" => [1, 1], "d" => :interrupts }

    expect(text(effects, noise: 0.005))
      .to match(/\AStopped. The best so far, which is not confirmed, has 30% less.*ENV A=/m)
    expect(text(effects.slice("a", "d")))
      .to start_with("Stopped before any setting could be told from the noise\nThe smallest so far has a.\n")
  end

  it "tries the likeliest remedies in a short time, and names the others" do
    outcome = result({ "a" => [0.7, 1], **idle }, within: 200, noise: 0.005)

    expect(outcome).to include(ending: :confirmed, no_time_for: include("t"), best: include(name: "a"))
    expect(result(idle, within: 200)).to include(ending: :out_of_time)
  end

  it "says when memory had not levelled off" do
    expect(text({ "a" => [0.8, 1] }, rise: 0.05)).to include("had not levelled off", "5% as it is, and 5% when tuned")
    expect(text({ "a" => [0.8, 1] }, rise: 0.005)).not_to include("levelled")
  end

  describe "its page", :browser do
    include_context "with a browser"

    it "has the answer, the lines to paste and a line for each trial, and fits a phone" do
      outcome, lab = made_up_search({ "a" => [0.875, 1], "<b>" => [0.8, 1], "c" => :fails }, noise: 0.002)
      visit { outcome.save_html(_1) }

      expect(texts("h1")).to match([/\A30% less memory: 47\d MB → 33\d MB/])
      expect(texts("pre")).to eq([%(ENV <B>="1"\nENV A="1"\n)])
      expect(texts("td")).to include(" <b>")
      expect(browser.find_elements(css: "polyline").size).to eq(lab.log.count { |name, _| name != "c" })
      expect([overflow, narrow { overflow }]).to eq([0, 0])
    end
  end
end
