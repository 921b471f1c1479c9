# frozen_string_literal: true

RSpec.describe "values in the work of the rake tasks", :frameworks do
  include ValueBuilders

  let(:app) { File.join(__dir__, "fixtures/rack_app") }
  let(:file) { scratch("baseline.json") }

  def run(name, *arguments) = rake("heapscope:#{name}", "BASELINE=#{file}", "CYCLES=4", *arguments, chdir: app)
  def mask = HeapScope.const_get(:Tasks)::Mask

  before { require "heapscope/integrations/tasks" }

  it "are in no output or baseline, and a check asks for them and notices others" do
    work = "PATHS=/reset/hunter2,/feed?key=hunter2"
    results = [run(:baseline, work, "OUTPUT=#{scratch("report.json")}"), run(:check, work), run(:check),
               run(:check, work.sub("2", "3"))]

    expect(results.map { [_1.status.exitstatus, _1.stderr] })
      .to match([[0, ""], [0, ""], [2, /PATHS=.reset.\*, .feed\?key=\*, so give PATHS again/], [0, /differ.*PATHS/]])
    expect([*results, File.read(file), File.read(scratch("report.json"))].join).not_to include("hunter")
  end

  it "are taken from a baseline that has them, and not printed" do
    run(:baseline, "PATHS=/posts/1?page=2").check!
    File.write(file, File.read(file).sub('"/posts/1?page=2"', '"/feed?key=hunter2"'))
    result = run(:check, "WARMUP=1")

    expect(result).to exit_with(0).and have_attributes(stdout: start_with("GET /feed?key=*\n"), stderr: /in WARMUP,/)
    expect(result.to_s).not_to include("hunter")
  end

  [%w[PATHS=/missing?hunter2 OUTPUT=out.xml], %w[PATHS=https://shop.example/hunter2], %w[TASK=broken[hunter2]],
   %w[PATHS=/ HOST=https://bob:hunter2@shop.example]].each do |work, setting|
    it "are in no complaint about #{work} #{setting}" do
      result = run(:leaks, work, *setting&.sub("out.xml") { scratch(_1) })

      expect(result.status.exitstatus).to be_between(2, 3)
      expect([result, *Dir[scratch("*.xml")].map { File.read(_1) }].join).not_to include("hunter")
    end
  end

  it "are all that a mask hides" do
    masks = { "/" => "/", "/api/v2/users/42/" => "/api/v2/users/42/", "/pin/4821" => "/pin/*", "/X9/a" => "/*/*",
              "/a?page=2&q=bob&empty=&K9" => "/a?page=2&q=*&empty=&*", "/a/é#b" => "/a/*#*", "/a?k=b/12" => "/a?k=*",
              "/a/{1..5000}?n={n}&k=hunter{n}" => "/a/{1..5000}?n={n}&k=*" }

    expect(masks.keys.map { mask.target(_1) }).to eq(masks.values)
    expect(%w[import import[100] import[7,bob]].map { mask.task(_1) }).to eq(%w[import import[100] import[7,*]])
  end

  it "cannot be found from the check byte, which does not depend on the rest" do
    bytes = ("0000".."9999").map { mask.check_byte("/pin/*", "/pin/#{_1}") }

    expect(bytes.tally.values).to all(be > 10).and have_attributes(size: 256)
    expect([mask.check_byte("/a, /pin/*/b", "/a, /pin/0000/b"), mask.check_byte("/pin/*", "/other/0000")])
      .to eq([bytes.first, nil])
  end
end
