# frozen_string_literal: true

# Writes small HAR files, and runs the rake tasks on an app whose answers an example chooses.
RSpec.shared_context "with recordings" do
  include ValueBuilders

  let(:app) { File.expand_path("../heapscope/integrations/fixtures/scripted_app", __dir__) }
  # A status, headers and a body for each path. Any other path answers 200.
  let(:answers) { {} }

  # `line` is like "GET /posts". `form` is a urlencoded body, and `post` is HAR's own postData.
  def entry(line, status = 200, headers: {}, form: nil, post: nil, to: "", content: {}, **fields)
    verb, url = line.split
    post ||= { mimeType: "application/x-www-form-urlencoded", text: form } if form
    request = { method: verb, url: url.sub(%r{\A/}, "http://recorded.test:3000/"), postData: post,
                headers: headers.map { |name, value| { name:, value: } } }
    { request: request.compact, response: { status:, redirectURL: to, content: { mimeType: "text/html", **content } },
      **fields }
  end

  def har(*entries) = "HAR=#{scratch_file("visit.har", JSON.generate(log: { version: "1.2", entries: }))}"

  def run(name, *settings, **env)
    files = { "ANSWERS" => scratch_file("answers.json", JSON.generate(answers)), "LOG" => scratch_file("log", "") }
    rake("heapscope:#{name}", *settings, chdir: app, env: files.merge(env.transform_keys(&:to_s)))
  end

  # The quickest task that says whether each page was reached.
  def once(*settings, **env) = run(:traces, "WARMUP=0", "CYCLES=1", *settings, **env)

  # One key of each env that the app got in the last run.
  def received(key)
    File.open(scratch("log"), "rb") do |log|
      [].tap { |values| values << Marshal.load(log)[key] until log.eof? } # rubocop:disable Security/MarshalLoad
    end
  end
end
