# frozen_string_literal: true

module HeapScope
  # Finds an output that would replace an input or another output, however their paths are spelled.
  module Overlap
    class << self
      # A sentence about the first such output, or nil. Each list has pairs of the user's word for a file and its path,
      # which may be nil.
      def among(inputs, outputs)
        taken = existing(inputs)
        outputs.each do |word, path|
          file = (written(FilePath.absolute(path)) if path) or next
          return "#{describe(word, path)} #{taken[file]}; name another file" if taken.key?(file)

          taken[file] = "is the same file as #{describe(word, path)}"
        end
        nil
      end

      private

      def existing(inputs)
        inputs.select { |_, path| path && File.file?(path) }.to_h do |word, path|
          [identity(path), "would overwrite the input #{describe(word, path)}"]
        end
      end

      def describe(word, path) = [*word, Format.plain(path)].join(" ")
      def identity(path) = File.stat(path).then { |stat| [stat.dev, stat.ino] }

      # Nil for a stream, which is added to and never replaced.
      def written(path)
        return if AtomicFile.stream?(path)

        File.exist?(path) ? identity(path) : destination(path)
      end

      # Where a file that is not there yet will be, once its missing folders are made.
      def destination(path)
        File.realdirpath(path).b
      rescue SystemCallError
        File.join(destination(File.dirname(path)), File.basename(path).b)
      end
    end
  end
end
