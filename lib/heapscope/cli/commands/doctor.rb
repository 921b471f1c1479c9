# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Checks the set-up.
      class DoctorCommand < Command
        OWN_PROCESS = "This is the command's own process. For your app's, which may turn on YJIT as it boots, " \
                      "print HeapScope.doctor there."

        command "doctor", "Show this Ruby, its allocator, JIT, memory limit and GC settings, and heapscope's settings."
        answers "You want to check this Ruby, its allocator and heapscope's settings."
        example nil, "Show the set-up, and warn of GC variables that this Ruby ignores."
        example "--fix", "Also write heapscope.yml, with every setting at its default."
        option "--fix", "Write a starter config file."
        option "--config-out PATH", "Where --fix writes it.", type: :path, default: "heapscope.yml"
        option "--force", "Let --fix replace a file."

        def call
          write_starter(options[:config_out]) if options[:fix]
          facts = HeapScope.doctor
          show(facts) { lines(facts) }
        end

        private

        def lines(facts)
          sections, plain = readable(facts).compact.partition { |_, value| value.is_a?(Hash) }
          sections = sections.reject { |_, rows| rows.empty? }
          [*facts[:ignored].values.map { "Warning: #{Format.plain(_1)}" }, *("" if facts[:ignored].any?),
           *listing(plain.to_h), *sections.flat_map { |name, rows| ["", "#{name}:", *listing(rows).map { "  #{_1}" }] },
           "", OWN_PROCESS]
        end

        def readable(facts)
          settings = facts[:gc_settings].transform_values do |setting|
            value, default = setting.values_at(:value, :default)
            value == default ? value : "#{value} (the default is #{default})"
          end
          facts.except(:ignored, :container_limit_bytes)
               .merge(jit: facts[:jit] || "off", gc_settings: settings,
                      container_limit: facts[:container_limit_bytes]&.then { Format.bytes(_1) } || "none")
        end

        def outputs = options[:fix] ? super : []

        def write_starter(path)
          force = options[:force] || false
          raise UsageError, "#{Format.plain(path)} exists; add --force to replace it" if File.exist?(path) && !force

          HeapScope.write_config!(path, force:)
          saved(path)
        end
      end

      # Checks a config file.
      class ConfigCommand < Command
        command "config", "Check a config file, and show the settings that result.", arguments: "PATH"

        def call(path)
          HeapScope.load_config!(path)
          settings = HeapScope.doctor[:config]
          show(settings) { listing(settings) }
        end
      end

      # Lists the capabilities.
      class CapabilitiesCommand < Command
        command "capabilities", "Show what heapscope can do on this Ruby."

        def call = HeapScope.capabilities.then { |capabilities| show(capabilities.to_h) { capabilities.to_s } }
      end

      # Lists the environment variables.
      class EnvCommand < Command
        command "env", "Show the environment variables that heapscope obeys.", configured: false

        def call
          values = Manual.environment.to_h { |name, _| [name, ENV.fetch(name, nil)] }
          show(values) { columns(Manual.environment.map { |name, effect| [name, values[name] || "(unset)", effect] }) }
        end
      end

      # Times snapshots.
      class OverheadCommand < Command
        command "overhead", "Time a snapshot of this process."
        takes Options::MODE
        option "--runs N", "How many snapshots to time.", type: :count, default: 3

        def call
          console.progress("timing snapshots")
          timing = HeapScope.overhead(**options.slice(:mode, :runs).compact)
          show(timing) do
            ["A #{timing[:mode]} snapshot takes #{Format.count(timing[:avg_seconds] * 1000)} ms, " \
             "the mean of #{Format.plural(timing[:runs].size, "run")}.", timing[:note]]
          end
        end
      end
    end
  end
end
