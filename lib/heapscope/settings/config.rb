# frozen_string_literal: true

# The settings.
module HeapScope
  # `type` names the method of Config's Values that checks the setting.
  Setting = Struct.new(:name, :type, :default, :description)

  # Every setting, declared once. Accessors, defaults and validation come from here.
  SETTINGS = [
    [:mode, :mode, :standard, "How much a snapshot records. production_safe never walks the graph in-process."],
    [:track_allocations, :flag, false, "Record where objects are allocated while a block is measured."],
    [:force_gc_default, :flag, true, "Run a full GC around a measured block, except in production_safe mode."],
    [:max_objects, :cap, nil, "Stop after this many objects. A run that hits a cap is inconclusive."],
    [:max_edges, :cap, nil, "Stop after this many references."],
    [:max_graph_depth, :cap, nil, "Follow paths no further than this many steps."],
    [:max_pause_ms, :duration, nil, "Pause the process for at most this many milliseconds."],
    [:ignore_patterns, :patterns, [/^HeapScope::/], "Class names and holder paths that raise no finding."],
    [:ignored_classes, :class_names, [], "Classes that raise no finding."],
    [:min_retention_cycles, :count, 3, "The fewest cycles from which growth counts as persistent."],
    [:detect_globals, :flag, true, "List global variables and constants in a report's inventories."],
    [:detect_fibers, :flag, true, "List fibers in a report's inventories."],
    [:detect_thread_locals, :flag, true, "List thread locals, and raise HS003 for what grows under them."],
    [:detect_closures, :flag, true, "List blocks, and raise HS006 for what grows under their captured variables."],
    [:apply_noise_defaults, :flag, true, "Ignore the VM's and the code loaders' own classes."],
    [:inspect_values, :flag, false, "With a redactor, show a leaking Hash's newest keys in its report."],
    [:redactor, :callable, nil, "Called with an object, gives the text to record in place of its value."],
    [:trace_rate, :optional_fraction, nil, "The share of requests with lines and bytes. nil follows trace_overhead."],
    [:trace_overhead, :fraction, 0.01, "The share of the process's CPU time that tracing may use."],
    [:trace_dir, :folder, nil, "Where each process writes its traces. nil keeps them in memory only."],
    [:trace_bytes, :flag, false, "Count the bytes of traced requests too. This patches the process's malloc."],
    [:verbose, :flag, false, "Log progress."],
    [:debug, :flag, false, "Log progress and detail."],
    [:quiet, :flag, false, "Log nothing but errors."],
    [:rails, :flag, false, "The process is a Rails application."],
    [:logger, :logger, nil, "Where messages go in place of standard error."]
  ].to_h { |row| [row.first, Setting.new(*row.each(&:freeze)).freeze] }.freeze
  private_constant :Setting, :SETTINGS

  # The gem's settings. A wrong value raises ConfigurationError when it is assigned, and leaves the old one in place.
  class Config
    MODES = %i[lightweight standard deep production_safe development].freeze

    # The check of a mode, which only this room can make.
    def Arguments.mode!(value) = choice!(:mode, value, MODES)

    # One check for each type of setting. Each returns the value to store, or raises ArgumentError.
    module Values
      class << self
        def mode(_name, value) = Arguments.mode!(value)
        def flag(name, value) = Arguments.boolean!(name, value)
        def count(name, value) = Arguments.integer!(name, value, min: 1)
        def cap(name, value) = value.nil? ? nil : count(name, value)
        def duration(name, value) = value.nil? ? nil : Arguments.number!(name, value, min: 0)
        def fraction(name, value) = Arguments.number!(name, value, min: 0, max: 1).to_f
        def optional_fraction(name, value) = value.nil? ? nil : fraction(name, value)
        def folder(name, value) = value.nil? ? nil : FilePath.expand(Arguments.path!(name, value))
        def callable(name, value) = responding(name, value, :call)
        def logger(name, value) = responding(name, value, :warn)
        def patterns(name, value) = Array(value).map { |item| pattern(name, item) }
        def class_names(name, value) = Array(value).map { |item| Arguments.class_name!("each of #{name}", item) }

        private

        def pattern(name, value)
          Arguments.reject!("each of #{name}", "a Regexp or a String", value) unless value in Regexp | String
          Regexp.new(value)
        rescue RegexpError => e
          raise ArgumentError, "#{name} has a broken pattern: #{Format.plain(e.message)}"
        end

        def responding(name, value, message)
          return value if value.nil? || value.respond_to?(message)

          Arguments.reject!(name, "nil or an object that responds to #{message}", value)
        end
      end
    end

    private_constant :Values

    LOG_LEVELS = %i[debug info warn error fatal].freeze
    REDACTED = "[REDACTED]"
    private_constant :LOG_LEVELS, :REDACTED

    SETTINGS.each_value do |setting|
      attr_reader setting.name

      define_method(:"#{setting.name}=") { |value| assign(setting, value) }
    end

    def initialize
      SETTINGS.each_value { |setting| assign(setting, setting.default) }
    end

    def production_safe? = mode == :production_safe
    def development? = mode == :development

    # Whether findings about this class, or this holder path, are left out.
    def ignore_class?(name)
      return false if name.nil?

      name = Arguments.class_name!(:name, name)
      ignored_classes.any? { |klass| Arguments.class_name!("each of ignored_classes", klass) == name } ||
        Noise.noisy?(name, patterns: ignore_patterns) || (apply_noise_defaults && Noise.noisy?(name))
    end

    # The text that may be recorded for an object. The object is not touched unless `inspect_values` is on.
    def redact(object)
      return REDACTED unless inspect_values

      redactor ? redactor.call(object) : object.inspect
    end

    def log(level, message)
      level = Arguments.choice!(:level, level, LOG_LEVELS)
      line = "[heapscope] #{Format.plain(message)}"
      if logger
        logger.public_send(level, line)
      elsif shown?(level)
        $stderr.write("#{line}\n")
      end
      nil
    end

    private

    def initialize_copy(other)
      super
      @ignore_patterns = other.ignore_patterns.dup
      @ignored_classes = other.ignored_classes.dup
    end

    def assign(setting, value)
      instance_variable_set(:"@#{setting.name}", Values.public_send(setting.type, setting.name, value))
      # Its workers may be forked before anything is traced.
      Native::Request.prepare if setting.name == :trace_dir && value
    rescue ArgumentError => e
      raise ConfigurationError, e.message
    end

    def shown?(level)
      case level
      when :debug then debug && !quiet
      when :info then (verbose || debug) && !quiet
      when :warn then !quiet
      else true
      end
    end
  end

  # Holds the Config that is in use.
  Active = Struct.new(:config).new(Config.new)
  private_constant :Active

  def self.config = Active.config
end
