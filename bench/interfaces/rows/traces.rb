# frozen_string_literal: true

# What reads traces.

# Each is given a list of names.
programs = {
  endpoints: [100, "names.each { |name| 3.times { HeapScope.trace(name) { HeapScope.span(name) { work.call } } } }"],
  spans: [200, "3.times { HeapScope.trace('page') { names.each { HeapScope.span(_1, &work) } } }"],
  nesting: [30, "HeapScope.trace('page', &names.reduce(work) { |inner, name| -> { HeapScope.span(name, &inner) } })"]
}

traces = lambda do |inputs, shape|
  count, source = programs.fetch(shape)
  inputs.made("traces/#{shape}") { |folder| inputs.ruby(<<~RUBY, folder, *inputs.words(count)) }
    HeapScope.config.trace_dir, *names = ARGV
    HeapScope.config.trace_rate = 1.0
    work = proc { Array.new(500) { +"row" } }
    #{source}
  RUBY
end

programs.each_key do |shape|
  row("traces", shape, page: "traces_page") { heapscope("traces", traces[self, shape], "--html", "out.html") }
  row "traces", "#{shape}, --against", page: "comparison_page" do
    heapscope("traces", *traces[self, shape].then { [_1, "--against", _1] }, "--html", "out.html")
  end
end

%w[folded speedscope pprof prometheus].each do |format|
  row("traces", "spans, as #{format}") { heapscope("traces", traces[self, :spans], "--format", format, "-o", "out") }
end

%w[Dashboard Metrics].each do |app|
  row "Traces::#{app}", "endpoints" do
    ruby(<<~RUBY, traces[self, :endpoints])
      HeapScope.config.trace_dir = ARGV[0]
      exit HeapScope::Traces::#{app}.call("REQUEST_METHOD" => "GET").first == 200
    RUBY
  end
end
