# frozen_string_literal: true

RSpec.describe "the demo" do
  it "is silent about the healthy page, and names the holder and the line behind the leaking one" do
    model = File.join(Subprocess::ROOT, "examples/shop/app/models/recommendations.rb")
    line = File.readlines(model).index { |text| text.include?("||=") } + 1

    output = run_command(*Subprocess::RUBY, "examples/shop/script/find_leak.rb").check!.stdout
    _, healthy, leaking = output.split(/^GET .*$/)

    expect(healthy).to match(/healthy|no leak/i)
    expect(leaking).to include("1 leak found", "Recommendations.@by_visitor", "recommendations.rb:#{line}")
  end
end
