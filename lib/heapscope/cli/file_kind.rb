# frozen_string_literal: true

module HeapScope
  class CLI
    # Tells what an argument is from its first bytes, and which command takes such a thing.
    module FileKind
      HEAD_BYTES = 256
      STARTS = {
        heap: /\A(?:\x89heapscope|\{"(?:address|type)":)/n,
        report: /\A\{\s*"schema_version":[^{]*"runtime":/
      }.freeze
      FOLDERS = { records: "{,*/}timeline", traces: "heapscope-*Z-*.json" }.freeze
      SHEBANG = %r{\A#! *(?:\S*/env +(?:-\S+ +)*)?(?:\S*/)?ruby[\d.]*\s}
      # How gzip and JSON begin. JSON is valid Ruby, and a dump has text that anyone may have sent.
      DATA = /\A(?:\x1F|\s*\{\s*")/

      # Each kind's words, and the command for it.
      ROUTES = {
        script: ["a Ruby script", "run -- ruby %s"], pid: ["a pid", "memory %s"], heap: ["a heap", "heap %s"],
        report: ["a leak report", "report %s"], records: ["the recorder's folder", "postmortem %s"],
        traces: ["a folder of traces", "traces %s"]
      }.freeze

      class << self
        # Nil if it is not known. A pipe is not read, because its bytes would then be gone.
        def of(word)
          return FOLDERS.keys.find { FilePath.glob(FOLDERS[_1], word).any? } if File.directory?(word)
          return of_file(word) if File.file?(word)

          :pid if number?(word)
        rescue SystemCallError
          nil # Whoever reads it says why it cannot be read.
        end

        def number?(word) = word.b.match?(/\A\d+\z/)

        # What to try with an argument, if its kind is known and is not among `wanted`.
        def advice(word, wanted = [])
          noun, command = ROUTES.except(*wanted)[of(word)]
          "this is #{noun}, so try `heapscope #{format(command, Format.plain(word))}`" if noun
        end

        private

        def of_file(path)
          head = File.binread(path, HEAD_BYTES).to_s.b
          STARTS.keys.find { head.match?(STARTS[_1]) } || (:script if script?(path, head))
        end

        def script?(path, head) = (File.extname(path) == ".rb" || head.match?(SHEBANG)) && !head.match?(DATA)
      end
    end
    private_constant :FileKind
  end
end
