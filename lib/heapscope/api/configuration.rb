# frozen_string_literal: true

# The module functions that read and change the settings.
module HeapScope
  class << self
    def configure(&block)
      Arguments.block!(block, "configure").call(config)
      config
    end

    def reset_config! = Active.config = Config.new
    def load_config!(path) = ConfigLoader.load!(path)
    def write_config!(path = "heapscope.yml", force: false) = ConfigLoader.write_starter!(path, force:)

    # Leaves a class, given as itself or by name, out of findings. Its objects are still counted.
    def ignore_class(klass)
      config.ignored_classes |= [Arguments.class_name!(:klass, klass)]
    end
  end

  def self.doctor
    settings = SETTINGS.values.reject { |setting| %i[callable logger].include?(setting.type) }
    values = settings.to_h { |setting| [setting.name, config.public_send(setting.name).dup] }
    { version: VERSION, ruby: RUBY_VERSION, engine: RUBY_ENGINE, platform: RUBY_PLATFORM,
      unsupported: Native.gc_refusal, **Setup.new.to_h, capabilities: capabilities.to_h,
      config: values.merge(ignore_patterns: config.ignore_patterns.map(&:source)) }
  end

  def self.runtime = Runtime.current
  def self.capabilities = Capabilities.new(runtime)
end
