# frozen_string_literal: true

module HeapScope
  module Tune
    # What the probes in a server's Ruby processes say: GC.stat, and in a survey how the server is set up.
    class Facts
      # A real-time signal, which no server uses and every C library leaves free.
      SIGNAL = 44
      ANSWER_SECONDS = 3

      class << self
        def of(server)
          files = server.footprint.processes.select { ask(_1.pid) }
                        .to_h { [_1, File.join(server.folder, "#{_1.pid}.facts")] }
          deadline = Clock.now + ANSWER_SECONDS
          sleep 0.005 until files.values.all? { File.exist?(_1) } || Clock.now > deadline
          new(files.select { |_, file| File.exist?(file) }.transform_values { take(_1) })
        end

        private

        # The signal would end a Ruby that has no probe, and may mean something else to another program.
        def ask(pid)
          caught = ProcFiles.read(pid, "status")[/^SigCgt:\s*(\h+)/, 1].to_s.hex
          caught[SIGNAL - 1] == 1 && ProcFiles.read(pid, "maps").include?("ruby") && Process.kill(SIGNAL, pid)
        rescue Errno::ESRCH, Errno::EPERM
          false
        end

        def take(file)
          File.readlines(file).to_h { _1.split.then { |name, value| [name.to_sym, value.to_i] } }
              .tap { File.unlink(file) }
        end
      end

      # `answers` are by the members of a Footprint.
      def initialize(answers)
        @answers = answers.transform_keys(&:pid)
        parents = answers.keys.map(&:ppid)
        @workers = @answers.reject { |pid, _| parents.include?(pid) }
        @busiest = @workers.max_by { |_, facts| facts[:total_allocated_objects].to_i }
      end

      def workers = @workers.size

      # The pid of the worker that has done most, or nil. `[]` gives its figures, and nil for one that it lacks.
      def worker = @busiest&.first
      def [](name) = @busiest&.last&.[](name)
      def is?(name) = self[name] == 1

      # Whether the worker's parent says so.
      def parent_is?(name) = @answers.except(*@workers.keys).any? { |_, facts| facts[name] == 1 }

      # Nil if no Ruby tells.
      def gc_ms_since(earlier)
        times = gc_times.filter_map { |pid, ms| earlier.gc_times[pid]&.then { ms - _1 } }
        times.sum if times.any?
      end

      protected

      def gc_times = @answers.transform_values { _1[:time] }.compact
    end
  end
end
