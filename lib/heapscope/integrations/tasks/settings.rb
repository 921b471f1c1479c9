# frozen_string_literal: true

module HeapScope
  module Tasks
    # The NAME=value settings of a task. An empty one counts as not given, and a wrong one raises BadInput. No error
    # quotes a URL, which may hold a secret.
    class Settings
      WORK = %w[PATHS HAR FILE TASK].freeze
      # What decides how much a run retains, and so belongs with its baseline. HEADERS may be a secret, and never does.
      RUN = [*WORK, "CYCLES", "WITHIN", "WARMUP", "REPEAT", "IGNORE", "RELOAD"].freeze
      # A comma or a space separates paths only before a slash, so "?ids=1,2" stays whole.
      BETWEEN_PATHS = %r{[,\s]+(?=/|https?://|\z)}
      HOST = %r{\A(?:(https?)://)?((?:[\w.-]+|\[[\h:.]+\])(?::\d{1,5})?)/?\z}

      def initialize(values)
        @values = values.to_h
      end

      def [](name) = @values[name]&.then { |value| Format.utf8(value).strip }&.then { _1 unless _1.empty? }

      # With its bytes, which need not be valid text.
      def path(name) = (FilePath.of(@values[name].b.strip) if self[name])

      def of_run = RUN.to_h { |name| [name, self[name]] }.compact

      # With `defaults` for what was not given. Work that was given replaces theirs.
      def over(defaults)
        Settings.new(@values.merge(defaults.slice(*RUN).except(*(WORK if work)), @values.slice(*of_run.keys)))
      end

      # Which of PATHS, HAR, FILE and TASK was given, or nil.
      def work
        given = WORK.select { |name| self[name] }
        raise BadInput, "give one of PATHS, HAR, FILE and TASK, not #{given.join(" and ")}" if given.size > 1

        given.first
      end

      def paths
        paths = self["PATHS"].split(BETWEEN_PATHS).reject(&:empty?)
        wrong = paths.empty? ? 0 : paths.index { |path| !path.start_with?("/") }
        return paths unless wrong

        raise BadInput, "each of PATHS must be a path that starts with /, with any host in HOST, " \
                        "and path #{wrong + 1} is not"
      end

      # The work, in one spelling.
      def work_text = work == "PATHS" ? paths.join(", ") : self[work]

      # The scheme and the host. Either may be nil.
      def host
        return [nil, nil] unless self["HOST"]

        HOST.match(self["HOST"])&.captures or
          raise BadInput, "HOST must be like example.com or https://example.com:8443, with no user, password or path"
      end

      def headers = Headers.parse(self["HEADERS"])

      # `type` is one for Typed.read.
      def read(name, type, default) = self[name] ? Typed.read(self[name], type) { reject(name, _1) } : default

      def output(extensions)
        path = path("OUTPUT") or return
        reject("OUTPUT", "a file ending in #{extensions.join(", ")}") unless extensions.include?(File.extname(path))
        check_files
        writable("OUTPUT", path)
      end

      # Refuses to write over an input, or to write one file twice. `reads` and `writes` have a task's other paths.
      def check_files(reads: {}, writes: {})
        inputs = %w[FILE HAR].to_h { |name| [name, path(name)] }.merge(reads)
        overlap = Overlap.among([*inputs, [nil, ::Rake.application.rakefile], [nil, App::RACKUP]],
                                [*writes, ["OUTPUT", path("OUTPUT")]])
        raise BadInput, overlap if overlap
      end

      # Checked before the run, which may take minutes. Missing folders are made when the file is written.
      def writable(name, path) = AtomicFile.writable?(path) ? path : reject(name, "a file that can be written", path)

      private

      def reject(name, expected, value = self[name])
        raise BadInput, "#{name} must be #{expected}, got #{value.inspect}"
      end
    end
  end
end
