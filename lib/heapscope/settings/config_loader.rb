# frozen_string_literal: true

require_relative "config_loader/entries"
require_relative "config_loader/retired"
require_relative "config_loader/ruby_file"
require_relative "config_loader/starter"

module HeapScope
  # Reads and writes config files: Ruby, YAML or JSON.
  module ConfigLoader
    # HeapScope 0.7's sample file spells out its default caps, which would cut short any real application's heap.
    OLD_CAPS = { max_objects: 100_000, max_edges: 500_000, max_graph_depth: 6 }.freeze
    # A file with every setting is 3 KB.
    MAX_BYTES = 1 << 20
    autoload :YamlFile, "#{__dir__}/config_loader/yaml_file"
    private_constant :OLD_CAPS, :MAX_BYTES, :YamlFile

    class << self
      # Returns the config. A bad file raises ConfigurationError, naming the file and the cause, and changes nothing.
      def load!(path)
        name = Arguments.path!(:path, path)
        before = HeapScope.config.dup
        ruby?(name) ? RubyFile.run(name) : load_data(name)
        drop_old_caps(name, before)
        HeapScope.config
      rescue ConfigurationError, InvalidReportError => e
        SETTINGS.each_key { |setting| set(setting, before.public_send(setting)) }
        raise ConfigurationError, "#{Format.plain(name)}: #{Format.plain(e.message)}"
      end

      # Writes a file that explains every setting and changes none, and returns `path`.
      def write_starter!(path = "heapscope.yml", force: false)
        name = Arguments.path!(:path, path)
        if File.exist?(name) && !Arguments.boolean!(:force, force)
          raise ConfigurationError, "#{Format.plain(name)} already exists; use force to overwrite it"
        end

        AtomicFile.write(path, Starter.text(File.extname(name).downcase))
      end

      private

      def ruby?(name) = File.extname(name).casecmp?(".rb")
      def set(setting, value) = HeapScope.config.public_send(:"#{setting}=", value)

      def load_data(name)
        entries = Entries.new(YamlFile.read(name))
        apply(entries.to_h)
        entries.retired.each { |setting| Retired.warn(name, setting) }
      end

      # Lists add to what is there, so that a file does not undo `ignore_class` or the defaults.
      def apply(entries)
        trial = HeapScope.config.dup
        values = entries.to_h do |setting, value|
          old = trial.public_send(setting)
          trial.public_send(:"#{setting}=", value)
          [setting, old.is_a?(Array) ? old | trial.public_send(setting) : value]
        end
        values.each { |setting, value| set(setting, value) }
      end

      def drop_old_caps(name, before)
        old = OLD_CAPS.select { |cap, value| HeapScope.config.public_send(cap) == value }
                      .reject { |cap, value| before.public_send(cap) == value }
        return if old.empty?

        old.each_key { |cap| set(cap, before.public_send(cap)) }
        HeapScope.config.log(:warn, "#{name}: ignored #{old.map { _1.join(": ") }.join(", ")}. HeapScope 0.7's " \
                                    "default caps would cut the analysis short. Remove them, or choose other values.")
      end
    end
  end
end
