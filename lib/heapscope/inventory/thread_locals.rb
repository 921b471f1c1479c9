# frozen_string_literal: true

module HeapScope
  # What hangs on each living thread: its fiber locals, fiber storage and thread variables.
  module ThreadLocals
    # How Ruby code reads each kind of key.
    READERS = { fiber_local: "[%s]", fiber_storage: ".storage[%s]", thread_variable: ".thread_variable_get(%s)" }.freeze
    # The fiber local of an open request.
    OWN_KEY = "__heapscope_request__"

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

      # `contexts` has the core's answer for each thread. With `discreet`, as for a report, no key may be data.
      def rows(threads, contexts, discreet: false)
        threads.zip(contexts).map.with_index do |(thread, context), index|
          name = call(thread, :name) || (Thread.main.equal?(thread) ? "main" : "thread-#{index}")
          found = locals(thread, context)
          { name: Format.utf8(name), status: call(thread, :status), keys: keys(discreet ? discreet(found) : found) }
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
        measured.values.reject { |row| row[:class].start_with?("HeapScope::") || row[:key] == OWN_KEY }
      end

      # The keys that may be data become one key of each kind, with their sums and the class of the largest.
      def discreet(locals)
        locals.group_by { |row| [row[:kind].to_sym, Native.shown_key(row[:key])] }.map do |(_, key), same|
          sums = %i[shallow retained objects].to_h { |figure| [figure, same.sum { |row| row[figure] }] }
          same.max_by { |row| row[:retained] }.merge(key:, **sums)
        end
      end

      private

      # A key that is in two of a thread's tables is spelt out the second time.
      def keys(locals)
        locals.sort_by { |row| row[:kind].to_s }.each_with_object({}) do |row, keys|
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
