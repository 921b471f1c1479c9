# frozen_string_literal: true

require_relative "../../bench/grape/projects"

RSpec.describe "heapscope/suite on real, unedited suites" do
  include Suites

  def run_project(name, *helpers, **env)
    Dir.mktmpdir do |dir|
      env = { "NOTES" => File.join(dir, "notes"), **env.transform_keys(&:to_s) }
      run = run_suite(Bench::Projects.folder(name), *helpers.map { "-r#{_1}" }, *Bench::Projects.arguments(name),
                      env:, timeout: 900)
      [run, (JSON.parse(File.read(env["NOTES"])) if File.exist?(env["NOTES"]))]
    end
  end

  def totals(run) = run.result.stdout.scrub[/^\d+ (examples|runs), .*/]

  # Grape keeps a coercer for each type that it is given, anonymous ones too.
  { grape: ["spec/grape/request_spec.rb", ["Grape::Validations::Types.@__cache"]],
    rack: ["test/spec_etag.rb", []] }.each do |name, (file, own_leaks)|
    context "with #{name}" do
      before(:context) { @plain, @measured = run_project(name, "#{__dir__}/measure.rb") }

      it "agrees with GC.stat, orders the top files as Ruby's own tracing does, and changes no result" do
        # With the libraries that the other measure loads, so that the same files pay for loading the rest.
        run, = run_project(name, *%w[json objspace tempfile heapscope/suite])
        objects, files = run.report.summary[:suite].values_at(:objects, :files)
        expect(totals(run)).to eq(totals(@plain)).and be_a(String)
        expect(run.report.holders.map(&:path)).to eq(own_leaks)
        expect(objects[:after] - objects[:before]).to be_within(10).percent_of(@measured["objects"])
        files.first(3).zip(@measured["files"].values.max(3)) do |ours, bytes_at_rank|
          # The other measure varies by a few percent between runs, so only a near tie may change places.
          expect(@measured["files"].fetch(ours[:name])).to be_within(5).percent_of(bytes_at_rank)
          expect(ours[:bytes]).to be_within(10).percent_of(bytes_at_rank)
        end
      end

      it "names a leak that is planted in one file" do
        run, = run_project(name, "heapscope/suite", "#{__dir__}/plant.rb", PLANT: file)
        expect(run.report.holders.map(&:path)).to contain_exactly("PLANTED", *own_leaks)
        holder = run.report.holders.find { _1.path == "PLANTED" }
        expect(holder.sources.map { _1[:name] }).to eq([file])
        expect(holder.allocation_sites.first[:site]).to end_with("plant.rb:7")
      end
    end
  end
end
