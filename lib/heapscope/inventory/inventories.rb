# frozen_string_literal: true

module HeapScope
  # Turns the core's answers into the rows of the inventories, and gathers them all for a report.
  module Inventories
    # The most rows that a report has in each inventory.
    REPORT_ROWS = 20
    REPORT_RETAINERS = 5

    class << self
      # The Report attributes whose `detect_*` setting is on, from one capture. A run whose walk is capped gets none.
      # `sampler` is as for `Survey.ask`.
      def for_report(config, sampler = nil)
        return {} unless wanted?(config)

        threads = Thread.list
        list = config.detect_fibers ? with_fibers(threads) : threads.dup
        contexts = list.size
        add_all(Proc, list) if config.detect_closures
        report_attributes(config, sampler, threads, list, contexts)
      rescue CapabilityError, AnalysisLimitError => e
        config.log(:debug, "no inventories: #{e.message}")
        {}
      ensure
        list&.clear
      end

      # All but heapscope's own blocks.
      # Some instances are garbage, which the core leaves out as long as `list` is the only Array that has them.
      def add_all(type, list)
        ObjectSpace.each_object(type) { |object| list << object unless (object in Proc) && own?(object) }
        list
      end

      # A thread has no Fiber object until one is asked for.
      def with_fibers(threads)
        Fiber.current
        add_all(Fiber, threads.dup)
      end

      # `contexts` has the core's answers for the threads and then the fibers that `list` starts with.
      def fiber_rows(threads, list, contexts, discreet: false)
        contexts.zip(list).drop(threads.size).select(&:first).map do |context, fiber|
          thread = context[:thread] && list[context[:thread]]
          locals = thread ? ThreadLocals.locals(thread, contexts[context[:thread]]) : context[:rows]
          fiber_row(fiber, locals.reject { |row| row[:kind].to_sym == :thread_variable }, context[:count], discreet)
        end
      end

      def closure_rows(procs, largest)
        largest.map do |position, size|
          lambda, arity, location = %i[lambda? arity source_location].map do |name|
            Proc.instance_method(name).bind_call(procs[position])
          end
          { class: size[:class], lambda:, arity:, allocation: location && place(*location),
            shallow_bytes: size[:shallow], approx_retained: size[:retained], **Survey.quality(size) }
        end
      end

      # Globals come first, but leave half of `limit` to the constants if those need it.
      def global_rows(answer, limit)
        globals, constants = { globals: :global_variable, constants: :constant }.map do |key, kind|
          answer[key].map do |name, entries, size|
            { kind:, name:, class: size[:class], size_hint: entries || 1, shallow_bytes: size[:shallow],
              retained_bytes: size[:retained], **(size[:capped] ? Survey.quality(size) : {}) }
          end
        end
        (globals.first(limit - [constants.size, limit / 2].min) + constants).first(limit)
      end

      def thread_retainers(thread_rows, limit)
        entries = ThreadLocals.entries(thread_rows).select { |_, entry| entry[:objects].positive? }
        entries.sort_by { |path, entry| [-entry[:retained_bytes], path] }.first(limit).map do |path, entry|
          note = ["Held by #{path}.", ("Also held by #{entry[:also_at]}." if entry[:also_at]), entry[:note]]
          { class_name: entry[:class], shallow: entry[:shallow_bytes], approx_retained: entry[:retained_bytes],
            objects: entry[:objects], note: note.compact.join(" ") }
        end
      end

      private

      def own?(block) = LibraryPaths.own?(Proc.instance_method(:source_location).bind_call(block)&.first)

      def wanted?(config)
        Survey.walks?(config) && [config.max_objects, config.max_edges, config.max_graph_depth].none? &&
          [config.detect_thread_locals, config.detect_fibers, config.detect_globals, config.detect_closures].any?
      end

      def report_attributes(config, sampler, threads, list, contexts)
        named = config.detect_globals ? REPORT_ROWS : 0
        answer = Survey.ask(list, config, sampler:, contexts:, largest: REPORT_ROWS, globals: named, constants: named)
        {
          **(config.detect_thread_locals ? thread_attributes(threads, answer[:contexts]) : {}),
          fibers: (heaviest(fiber_rows(threads, list, answer[:contexts], discreet: true)) if config.detect_fibers),
          globals: (global_rows(answer, REPORT_ROWS) if config.detect_globals),
          closures: (closure_rows(list.drop(contexts), answer[:largest]) if config.detect_closures)
        }.compact
      end

      def thread_attributes(threads, contexts)
        rows = ThreadLocals.rows(threads, contexts, discreet: true)
        trimmed = rows.map do |row|
          row.merge(keys: row[:keys].max_by(REPORT_ROWS) { |_, entry| entry[:retained_bytes] }.to_h)
        end
        { thread_locals: trimmed.max_by(REPORT_ROWS) { |row| row[:keys].sum { |_, entry| entry[:retained_bytes] } },
          dominators: thread_retainers(rows, REPORT_RETAINERS) }
      end

      def heaviest(fiber_rows)
        fiber_rows.max_by(REPORT_ROWS) { |row| row[:retained_bytes] }
                  .map { |row| row.merge(storage_keys: row[:storage_keys].first(REPORT_ROWS)) }
      end

      def fiber_row(fiber, locals, count, discreet)
        shown = discreet ? ThreadLocals.discreet(locals) : locals
        { object_id: BasicObject.instance_method(:__id__).bind_call(fiber), alive: alive?(fiber),
          storage_keys: shown.map { |row| ":#{row[:key]}" }, storage_size: [count, locals.size].max,
          retained_bytes: locals.sum { |row| row[:retained] } }
      end

      # A Fiber that was allocated and never initialized raises.
      def alive?(fiber)
        Fiber.instance_method(:alive?).bind_call(fiber)
      rescue FiberError
        false
      end

      def place(file, line, *) = "#{Format.utf8(file)}:#{line}"
    end
  end
end
