# frozen_string_literal: true

RSpec.describe "HAR= in the rake tasks", :frameworks do
  include_context "with recordings"

  describe "what is sent" do
    it "leaves out assets, other hosts, streams, and what never reached the app" do
      script = { mimeType: "text/javascript" }
      result = once(har(*[entry("POST https://tracker.test/hit", _resourceType: "ping")] * 9,
                        entry("GET /", _resourceType: "document"), entry("GET /a.css"), entry("GET /favicon.ico", 404),
                        entry("GET /avatar", headers: { "sec-fetch-dest" => "image" }), entry("GET data:text/html,a"),
                        entry("GET /bundle", content: script), entry("GET /back", _fromCache: "disk"),
                        entry("GET ws://recorded.test:3000/cable", 101), entry("GET /blocked", 0),
                        entry("GET /live", content: { mimeType: "text/event-stream" }),
                        entry("GET /edit.js", content: script, headers: { "X-Requested-With" => "XMLHttpRequest" }),
                        entry("GET /chart.png", _resourceType: "document")))

      expect(received("PATH_INFO")).to eq(%w[/ /edit.js /chart.png])
      expect(result.stderr).to include("9 for other hosts, 5 for assets, 1 from the cache, 2 for streams, 1 unanswered")
    end

    it "takes the app's host from HOST, and sorts the entries by their times" do
      once(har(entry("GET /"), entry("GET https://api.test/b", startedDateTime: "2026-01-01T10:00:00.5Z"),
               entry("GET /"),
               entry("GET https://api.test/a?q=|", startedDateTime: "2026-01-01T11:00:00+01:00")), "HOST=api.test")

      expect([received("REQUEST_URI"), received("scheme")]).to eq([%w[/a?q=%7C /b], %w[https https]])
    end

    it "keeps the order of Safari's file, which dates each redirect in 1970" do
      once(har(entry("GET /a", startedDateTime: "2026-01-01T10:00:00Z"), entry("GET /b", _fetchType: "Memory Cache"),
               entry("GET /c", 302, startedDateTime: "1970-01-01T00:00:07.000Z")))

      expect(received("PATH_INFO")).to eq(%w[/a /c])
    end

    it "sends nothing if Safari left out the body of a redirected POST" do
      result = once(har(entry("GET /login"), entry("POST /login", 302, startedDateTime: "1970-01-01T00:00:07.000Z")))

      expect(result).to exit_with(2).and have_attributes(stderr: /entry 2 is a redirected POST whose body .* Safari/)
      expect(received("PATH_INFO")).to eq([])
    end

    it "sends the recorded headers, but not those of its connection or its cache, and starts with its first cookies" do
      headers = { ":authority" => "recorded.test", "accept-encoding" => "br", "If-None-Match" => "x", "cookie" => "a=1",
                  "origin" => "http://recorded.test:3000", "Referer" => "http://recorded.test:3000/a?b",
                  "Authorization" => "stale", "Accept-Language" => "de" }
      once(har(entry("GET /", 304, headers:), entry("GET /", headers: { "Cookie" => "a=2" })),
           "HEADERS=Authorization: new").check!
      names = %w[:AUTHORITY ACCEPT_ENCODING IF_NONE_MATCH HOST ORIGIN REFERER AUTHORIZATION ACCEPT_LANGUAGE]

      expect(names.map { received("HTTP_#{_1}").first })
        .to eq([nil, nil, nil, "localhost", "http://localhost", "http://localhost/a?b", "new", "de"])
      expect(received("HTTP_COOKIE")).to eq(%w[a=1 a=1])
    end

    it "sends bodies that were saved as text, as base64 or as params" do
      params = [{ name: "a[]", value: "é &" }, { name: "f", fileName: "f.txt", contentType: "text/plain", value: "hi" }]
      posts = [{ mimeType: "application/json", text: '{"é":1}' }, { text: ["\xFF\0".b].pack("m"), encoding: "base64" },
               { mimeType: "application/x-www-form-urlencoded", text: "a=%zz&b&a=%FF+é" }, { params: params.first(1) },
               { mimeType: "multipart/form-data", params: }]
      once(har(*posts.map { entry("PUT /", post: _1) })).check!
      require "rack"
      require "rack/mock"
      upload = Rack::MockRequest.env_for("/", method: "PUT", input: received("body").last,
                                              "CONTENT_TYPE" => received("CONTENT_TYPE").last)

      expect(received("body").first(4)).to eq(['{"é":1}', "\xFF\0", "a=%zz&b&a=%FF+é", "a%5B%5D=%C3%A9+%26"].map(&:b))
      expect(Rack::Request.new(upload).POST).to match("a" => ["é &"], "f" => include(filename: "f.txt"))
    end

    it "takes tokens and versions from the app's pages and cookies, and leaves the user's input alone" do
      answers["/p/edit"] = [200, { "set-cookie" => "XSRF-TOKEN=c%3D; path=/" }, <<~HTML]
        <form action="/other"><input type="hidden" name="p[lock_version]" value="9"></form>
        <FORM data-if="a > b" action='save'><input value="a&amp;+" name=_csrf type=hidden>
        <input type="hidden" name="p[lock_version]" value="4"><input type="hidden" name="p[text]" value="old"></FORM>
      HTML
      form = "_csrf=x&p%5Block_version%5D=1&p%5Btext%5D=typed&back=http%3A%2F%2Frecorded.test%3A3000%2Fp"
      once(har(entry("GET /p/edit"), entry("POST /p/save", form:, headers: { "X-XSRF-TOKEN" => "x" }))).check!

      expect([received("body").last, received("HTTP_X_XSRF_TOKEN").last])
        .to eq(["_csrf=a%26%2B&p%5Block_version%5D=4&p%5Btext%5D=typed&back=http%3A%2F%2Flocalhost%2Fp", "c="])
    end

    it "goes on with the records that the replay created" do
      answers["/posts"] = [302, { "location" => "http://localhost/posts/9?key=new" }]
      answers["/api/tags"] = [201, { "content-type" => "application/json" }, '{"id":8}']
      once(har(entry("POST /posts", 302, to: "/posts/7?key=old"), entry("GET /posts/7?key=old"),
               entry("POST /api/tags", 201, content: { text: '{"id":7}' }), entry("DELETE /api/tags/7"),
               entry("GET /posts/7.json"), entry("GET /users/7/posts/7/edit"))).check!

      expect(received("REQUEST_URI"))
        .to eq(%w[/posts /posts/9?key=new /api/tags /api/tags/8 /posts/9.json /users/7/posts/9/edit])
    end
  end

  describe "the verdict" do
    it "expects a recorded redirect or error, warns first, and runs 8 cycles" do
      answers.update("/old" => [302, { "location" => "/login" }], "/gone" => [404])
      result = run(:leaks,
                   har(entry("POST /old", 302, to: "/login"), entry("GET /gone", 404), entry("GET /crash", 500)))

      expect(result).to exit_with(0).and have_attributes(stdout: /No leak found in 8 cycles/, stderr: /writes are real/)
      expect(received("PATH_INFO").size).to eq(30)
    end

    it "runs a recording that writes nothing until the answer is clear" do
      expect(run(:leaks, har(entry("GET /")), "WITHIN=2", LEAK: "1")).to exit_with(1)
      expect(received("PATH_INFO").size).to be > 10
    end

    it "is inconclusive when an answer differs, and sends nothing after a write that does" do
      answers.update("/my" => [302, { "location" => "/login" }], "/login" => [302, { "location" => "/login" }])
      result = run(:leaks, har(entry("GET /my"), entry("POST /login", 302, to: "/my"), entry("DELETE /posts/1")))

      expect(result).to exit_with(3)
      expect(result.stdout).to include("entry 1 (GET) answered 302", "entry 2 (POST) redirected to another page")
      expect(received("PATH_INFO").uniq).to eq(%w[/my /login])
    end

    it "records the file's name in a baseline, and finds a new leak from it" do
      baseline = "BASELINE=#{scratch("baseline.json")}"
      run(:baseline, baseline, har(entry("POST /", form: "a=b"))).check!

      expect(run(:check, baseline)).to exit_with(0).and have_attributes(stdout: /^1 request from visit.har/)
      expect(run(:check, baseline, LEAK: "1")).to exit_with(1).and have_attributes(stdout: /New leak .*kept/)
    end

    { leaks: "out.json", baseline: "out.html", heap: "out.heap", traces: "out.json" }.each do |task, output|
      it "puts nothing from the recording or HEADERS into what heapscope:#{task} prints or saves" do
        answers["/go/hush1"] = [302, { "location" => "/hush2" }]
        headers = { "Cookie" => "hush3=hush4", "X-Hush5" => "hush6" }
        lines = task == :baseline ? %w[/posts/hush7] : %w[/go/hush1 /crash/hush7]
        recording = har(*lines.map { entry("GET https://hush8.test#{_1}?hush9", headers:, form: "hush=hush") })
        result = run(task, recording, "HEADERS=X-Key: hush0", "OUTPUT=#{scratch("saved/#{output}")}",
                     "BASELINE=#{scratch("saved/baseline.json")}", "CYCLES=8", LEAK: "1")
        saved = Dir[scratch("saved/*")].map { File.binread(_1) }

        expect(saved.size).to eq(task == :baseline ? 2 : 1)
        expect([result.stdout.b, result.stderr.b, *saved].grep(/hush/i)).to be_empty
      end
    end
  end

  describe "the file" do
    it "may have a byte order mark and Windows line ends" do
      text = JSON.pretty_generate(log: { entries: [entry("GET /a")] }).gsub("\n", "\r\n")
      once("HAR=#{scratch_file("visit.har", "\uFEFF#{text}")}").check!

      expect(received("PATH_INFO")).to eq(%w[/a])
    end

    it "is read as Chromium exports it" do
      once("HAR=#{File.expand_path("../../redmine/fixtures/issue_and_wiki.har", __dir__)}")

      expect(received("REQUEST_METHOD").zip(received("PATH_INFO"))).to eq([%w[GET /login], %w[POST /login]])
      expect(received("body").last).to include("&username=admin&")
    end

    {
      '{"log":{"entries":[{"request":{"url":"hush' => "cut off", "<html>hush" => "not JSON",
      '{"log":"hush"}' => "not a HAR file", '{"log":{"entries":[]}}' => "no answered request",
      '{"log":{"entries":["hush"]}}' => "entry 1 has no valid request.method",
      '{"log":{"entries":[{"request":{"method":"GET","url":"/","headers":["hush"]}}]}}' => "valid request.headers"
    }.each do |text, cause|
      it "gets one line if it is #{text}" do
        result = run(:leaks, "HAR=#{scratch_file("visit.har", text)}")

        expect(result).to exit_with(2).and have_attributes(stdout: "")
        expect(result.stderr.lines).to match([include("visit.har: ", cause)])
        expect(result.stderr).not_to include("hush")
      end
    end
  end

  describe "with Rails' CSRF protection", :native_gems do
    let(:app) { File.join(__dir__, "fixtures/forms_app") }
    let(:headers) { { "Origin" => "http://recorded.test:3000" } }
    let(:login) do
      [entry("GET /login"),
       entry("POST /login", 302, headers:, form: "authenticity_token=stale&password=right", to: "/notes")]
    end

    it "passes with per-form tokens and with the meta tag, after the login has reset the session" do
      forms = %w[delete patch].map do
        entry("POST /note", 204, headers:, form: "_method=#{_1}&authenticity_token=stale")
      end
      script = entry("PUT /note", 204, headers: { "X-CSRF-Token" => "stale", **headers })

      expect(once(har(*login, entry("GET /notes"), *forms, entry("GET /note"), script))).to exit_with(0)
    end

    it "is still refused when it has no token" do
      expect(once(har(*login, entry("PUT /note", 204, headers:)))).to exit_with(3)
        .and have_attributes(stderr: /entry 3 \(PUT NotesController#change\) answered 422 .*InvalidAuthenticityToken/)
    end
  end
end
