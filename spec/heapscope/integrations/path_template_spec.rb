# frozen_string_literal: true

require "heapscope/integrations/tasks"

RSpec.describe "a path of PATHS" do
  let(:tasks) { HeapScope.const_get(:Tasks) }

  def fill(text) = tasks::PathTemplate.new(text, 3).fill(7, Random.new(1))

  { "/a/{n}/b{n}" => "/a/7/b7", "/{0..0}?b={-5..-5}" => "/0?b=-5", '/?q={"id":{n}}' => '/?q={"id":7}',
    "/{name}/{}/%7Bn%7D" => "/{name}/{}/%7Bn%7D", '/?q={"a":"1..2"}' => '/?q={"a":"1..2"}' }.each do |text, path|
    it("sends #{text} as #{path}") { expect(fill(text)).to eq(path) }
  end

  ["{N}", "{ n }", "{n", "{1-200}", "{1...200}", "{1…200}", "{1..}", "{..9}", "{a..z}", "{1..200", "{1..1,000}",
   "{01..20}", "{1..9..2}", "{1 .. 9}", "{200..1}"].each do |text|
    it "refuses #{text} by its position alone" do
      expect { fill("/secret/#{text}") }.to raise_error(tasks::BadInput, /\Apath 3 of PATHS (?!.*secret)/)
    end
  end
end
