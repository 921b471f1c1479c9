# frozen_string_literal: true

# `heapscope tune` names this file in RUBYOPT. It runs a trial's lines as they would run once pasted, and answers a
# signal with the GC's counts. It loads no library, starts no thread and defines no constant, so it takes no memory.

folder = ENV.fetch("HEAPSCOPE_TUNE", "")
if File.directory?(folder)
  given = ->(name) { File.exist?(File.join(folder, name)) }
  run = ->(name) { load(File.join(folder, name)) if given.call(name) }
  yjit = -> { defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled? }
  early_yjit = yjit.call
  has_forked = false

  survey = lambda do
    rails = ::Rails.application if defined?(::Rails.application)
    puma = ObjectSpace.each_object(Puma::Launcher).first&.options if defined?(Puma::Launcher)
    { ruby: RUBY_VERSION.split(".").then { |major, minor| (major.to_i * 100) + minor.to_i }, forked: has_forked,
      rails: rails&.initialized?, reloads: rails&.initialized? && !rails.config.cache_classes,
      puma: !puma.nil?, preloads: puma && puma[:preload_app], threads: puma && puma[:max_threads].to_i,
      yjit: yjit.call, yjit_at_start: early_yjit,
      **(yjit.call ? RubyVM::YJIT.runtime_stats.to_h.slice(:code_region_size, :yjit_alloc_size) : {}) }
  end

  trap(Integer(ENV.fetch("HEAPSCOPE_TUNE_SIGNAL"))) do
    facts = given.call("survey") ? GC.stat.merge(survey.call) : GC.stat
    path = File.join(folder, "#{Process.pid}.facts")
    File.write("#{path}.part", facts.map { |name, value| "#{name} #{value == true ? 1 : value || 0}\n" }.join)
    File.rename("#{path}.part", path)
  rescue StandardError
    nil # It may run as another user. An error here would be raised in the app.
  end

  Process.singleton_class.prepend(Module.new do
    define_method(:_fork) do
      first = !has_forked
      has_forked = true
      run.call("before_fork.rb") if first
      super()
    end
  end)

  if given.call("preload")
    preloading = Module.new { define_method(:run) { (options[:preload_app] = true) && super() } }
    TracePoint.new(:end) do |point|
      next unless Module.instance_method(:name).bind_call(point.self) == "Puma::Launcher"

      point.self.prepend(preloading)
      point.disable
    end.enable
  end

  run.call("start.rb")
end
