# frozen_string_literal: true

require "zlib"

RSpec.describe "heapscope traces" do
  include_context "with the command line"
  include TraceBuilders

  before do
    write_traces("a/old.json", endpoint_of(span_of("old", 10)), at: Time.utc(2020, 1, 2, 12).to_i)
    write_traces("a/new.json", endpoint_of(span_of("posts", 30)), at: Time.now.to_i - 3600)
    write_traces("b/new.json", endpoint_of(span_of("posts", 30), requests: 2), at: Time.now.to_i - 3600)
  end

  def requests(*flags) = cli_json("traces", "a", "b", *flags)[:endpoints].to_h { _1.values_at(:name, :requests) }

  it "sums folders" do
    expect(cli("traces", "a", "b")).to have_attributes(status: 0, stdout: start_with("posts makes 90% of all"))
    expect(requests).to eq("posts" => 3, "old" => 1)
  end

  it "takes a range as times ago, dates or times" do
    expect(requests("--since", "2h")).to eq("posts" => 3)
    expect(requests("--till", "1.5d")).to eq("old" => 1)
    expect(requests("--since", "2020-01-02", "--till", "2020-01-02 12:30")).to eq("old" => 1)
    expect(requests("--till", "2020-01-02T12:30+01:00")).to be_empty
  end

  it "says when the range has no data" do
    expect(cli("traces", "a", "--since", "5m").stdout).to match(/\ANo requests were recorded from .* UTC\.\n\z/)
  end

  it "shows one endpoint, or fewer in detail" do
    expect(requests("--endpoint", "old")).to eq("old" => 1)
    expect(cli("traces", "a", "--endpoint", "old", "--format", "folded").stdout).to eq "old;(not sampled) 10\n"
    expect(cli("traces", "a", "--top", "1").stdout.scan("(whole request)").size).to eq 1
  end

  it "saves a profile" do
    expect(cli("traces", "a", "--format", "pprof", "-o", "a.pb.gz")).to have_attributes(status: 0, stdout: "")
    expect(Zlib.gunzip(File.binread("a.pb.gz"))).to include "alloc_objects"
  end

  {
    %w[] => /missing DIR/, %w[nowhere] => /nowhere/, %w[a --since yesterday] => /--since must be/,
    %w[a --till 2021-02-30] => /--till must be/, ["a", "--till", "\xFF"] => /--till must be/,
    %w[a --since 1h --till 2h] => /later than/, %w[a --endpoint post] => /did you mean posts/,
    %w[a --top -1] => /--top/, %w[a --format svg] => /--format/, %w[a --format pprof] => /binary/,
    %w[a --format folded --json] => /not JSON/, %w[a -o a/new.json/x] => /cannot write/
  }.each do |words, cause|
    it("refuses #{words.inspect}") { expect(cli("traces", *words)).to be_refused(cause) }
  end
end
