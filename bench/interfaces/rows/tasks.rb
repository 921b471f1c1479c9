# frozen_string_literal: true

# The rake tasks, and `tune`, which takes the same requests.

# Makes the folder a Rack app that runs `setup` as it boots, and `work` for each request.
app = lambda do |inputs, setup = "", work = "Array.new(200) { +'row' }"|
  inputs.write("Rakefile", "require 'heapscope/rake'\ntask(:environment) {}\n")
  inputs.write("config.ru", "#{setup}\nrun ->(_) { #{work}; [200, { 'content-type' => 'text/html' }, ['page']] }\n")
end
paths = ->(inputs, count) { inputs.words(count).map { "/#{_1}" }.join(",") }

# Each page has forms with a token, and is followed by a POST.
har = lambda do |inputs, count|
  inputs.file("visit-#{count}.har") do
    entries = inputs.words(count).flat_map do |word|
      url = "http://recorded.test/#{word}"
      page = { mimeType: "text/html", text: %(<form><input name="authenticity_token" value="#{word * 8}"></form>) * 20 }
      form = { mimeType: "application/x-www-form-urlencoded", text: "name=#{word}" }
      [{ method: "GET", url: }, { method: "POST", url:, postData: form }].map do |request|
        { request: { **request, headers: [] }, response: { status: 200, redirectURL: "", content: page } }
      end
    end
    JSON.generate(log: { version: "1.2", entries: })
  end
end

row("heapscope:leaks", "paths") { app[self].then { rake("heapscope:leaks", "PATHS=#{paths[self, 100]}", "CYCLES=4") } }
row("heapscope:leaks", "a HAR file") { app[self].then { rake("heapscope:leaks", "HAR=#{har[self, 50]}", "CYCLES=4") } }
row("heapscope:traces", "paths") { app[self].then { rake("heapscope:traces", "PATHS=#{paths[self, 40]}") } }
row("heapscope:traces", "a HAR file") { app[self].then { rake("heapscope:traces", "HAR=#{har[self, 20]}") } }

{ "reloaded classes" => "", "pinned classes" => "KEPT << self" }.each do |input, body|
  row "heapscope:leaks", input do
    words(50).each { write("reloaded/#{_1}.rb", "class #{_1.capitalize}; #{body}; def name = 1; end") }
    app[self, <<~RUBY]
      require "zeitwerk"
      KEPT = []
      LOADER = Zeitwerk::Loader.new.tap { _1.push_dir("reloaded") }.tap(&:enable_reloading).tap(&:setup)
    RUBY
    rake("heapscope:leaks", "PATHS=/", "RELOAD=1", "CYCLES=4")
  end
end

%i[classes keys files].each do |shape|
  row "heapscope:heap", shape do
    app[self, loading(shape), "Work.call"]
    rake("heapscope:heap", "PATHS=/", "OUTPUT=out.html")
  end
end

row "heapscope:boot", :files do
  app[self, loading(:files), "Work.call"]
  rake("heapscope:boot", "PATHS=/")
end

row "heapscope:boot", "gems" do
  names = words(15).each do |name|
    write("gems/specifications/#{name}-1.gemspec", "Gem::Specification.new('#{name}', '1') { _1.summary = 'A gem' }")
    write("gems/gems/#{name}-1/lib/#{name}.rb", "#{name.upcase} = Array.new(500) { +'row' }")
  end
  app[self, "Gem.paths = { 'GEM_PATH' => [File.expand_path('gems'), *Gem.path].join(':') }\n" \
            "%w[#{names.join(" ")}].each { gem _1 }.each { require _1 }"]
  rake("heapscope:boot", "PATHS=/")
end

gates = { "paths" => ->(inputs) { app[inputs].then { paths[inputs, 10] } },
          "holders" => ->(inputs) { app[inputs, inputs.loading(:holders), "Work.call"].then { "/" } } }
gates.each do |input, prepare|
  save = lambda do |inputs, file|
    inputs.rake("heapscope:baseline", "PATHS=#{prepare[inputs]}", "CYCLES=4", "BASELINE=#{file}")
  end
  row("heapscope:baseline", input) { save[self, "#{input}-baseline.json"] }
  row "heapscope:check", input do
    prepare[self]
    rake("heapscope:check", "BASELINE=#{made("#{input}-baseline.json") { save[self, _1] }}")
  end
end

# The trials take the time that they are given. This server ends at once, so what is timed is the reading.
ended = { statuses: [2], saying: "with nothing changed" }
row("tune", "paths") { heapscope("tune", "--paths", paths[self, 1000], "--", "false", **ended) }
row("tune", "a HAR file") { heapscope("tune", "--har", har[self, 400], "--", "false", **ended) }
without_input "tune_page", because: "it has a row for each remedy, and those are fixed"
