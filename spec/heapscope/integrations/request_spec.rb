# frozen_string_literal: true

RSpec.describe "leak_memory in a Rails request spec with a stub, a written record and an enqueued job", :native_gems do
  let(:fixture) { File.join(__dir__, "fixtures/posts_request.rb") }

  def run_request_spec(leak:)
    run_command(*Subprocess::RUBY, "-S", "rspec", "--options", File::NULL, fixture, env: { "LEAK" => leak ? "1" : nil })
  end

  it "passes when the app keeps nothing" do
    expect(run_request_spec(leak: false).check!.stdout).to include("1 example, 0 failures")
  end

  it "fails, naming the holder and its line, when the controller keeps one small object for each request" do
    line = File.readlines(fixture).index { |text| text.end_with?("# leaks\n") } + 1

    output = run_request_spec(leak: true).stdout

    expect(output).to include("1 example, 1 failure", "1 leak found", "PostsController.@visits")
    expect(output).to include("posts_request.rb:#{line}")
  end
end
