# frozen_string_literal: true

module HeapScope
  # What hangs on each living thread: its fiber locals, fiber storage and thread variables.
  module ThreadLocals
    # How Ruby code reads each kind of key.
    READERS = { fiber_local: "[%s]", fiber_storage: ".storage[%s]", thread_variable: ".thread_variable_get(%s)" }.freeze

    class << self
      def inventory(config)
        threads = Thread.list
        rows(threads, Survey.walks?(config) ? Survey.ask(threads, config, contexts: threads.size)[:contexts] : [])
      end

      def analyze(config)
        rows = inventory(config)
        observations = entries(rows).reject { |_, entry| entry[:also_at] }.map do |subject, entry|
          { kind: :thread_local, subject:, retained: entry[:retained_bytes] }
        end
        { inventory: rows, findings: config.detect_thread_locals ? Survey.findings(observations, config) : [] }
      end

      # `contexts` has the core's answer for each thread.
      def rows(threads, contexts)
        threads.zip(contexts).map.with_index do |(thread, context), index|
          name = call(thread, :name) || (Thread.main.equal?(thread) ? "main" : "thread-#{index}")
          { name: Format.utf8(name), status: call(thread, :status), keys: keys(thread, context) }
        end
      end

      # `[path, entry]` for each key of each row.
      def entries(rows)
        rows.flat_map do |row|
          thread = row[:name] == "main" ? "Thread.main" : "Thread #{row[:name].inspect}"
          row[:keys].map { |key, entry| [thread + (key.start_with?(":") ? reader(entry[:kind], key) : key), entry] }
        end
      end

      # The core's rows, and one for each key that the graph lacks because its value is immediate.
      def locals(thread, context)
        measured = context ? context[:rows].to_h { |row| [[row[:kind].to_sym, row[:key]], row] } : {}
        each_local(thread) do |kind, key, value|
          name = Format.utf8(key.name)
          measured[[kind, name]] ||= { kind:, key: name, **Survey.shallow(value) }
        end
        measured.values.reject { |row| row[:class].start_with?("HeapScope::") }
      end

      private

      # A key that is in two of a thread's tables is spelt out the second time.
      def keys(thread, context)
        locals(thread, context).sort_by { |row| row[:kind].to_s }.each_with_object({}) do |row, keys|
          key = ":#{row[:key]}"
          keys[keys.key?(key) ? reader(row[:kind].to_sym, key) : key] = entry(row)
        end
      end

      def entry(row)
        quality = Survey.quality(row)
        { class: row[:class], shallow_bytes: row[:shallow], retained_bytes: row[:retained], objects: row[:objects],
          kind: row[:kind].to_sym, also_at: row[:also_at], **(quality[:approximate] ? quality : {}) }.compact
      end

      def each_local(thread)
        call(thread, :keys).each { |key| yield :fiber_local, key, call(thread, :[], key) }
        call(thread, :thread_variables).each do |key|
          yield :thread_variable, key, call(thread, :thread_variable_get, key)
        end
        return unless Thread.current.equal?(thread) && Fiber.method_defined?(:storage)

        Fiber.current.storage&.each { |key, value| yield :fiber_storage, key, value }
      end

      def reader(kind, key) = format(READERS.fetch(kind), key)
      def call(thread, name, *arguments) = Thread.instance_method(name).bind_call(thread, *arguments)
    end
  end
end
