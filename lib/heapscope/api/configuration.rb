# frozen_string_literal: true

# The module functions that read and change the settings.
module HeapScope
  @config = Config.new

  class << self
    attr_reader :config

    def configure(&block)
      Arguments.block!(block, "configure").call(config)
      config
    end

    def reset_config!
      @config = Config.new
    end

    def load_config!(path) = ConfigLoader.load!(path)
    def write_config!(path = "heapscope.yml", force: false) = ConfigLoader.write_starter!(path, force:)

    # Leaves a class, given as itself or by name, out of findings. Its objects are still counted.
    def ignore_class(klass)
      config.ignored_classes |= [Arguments.class_name!(:klass, klass)]
    end
  end
end
