# frozen_string_literal: true

module HeapScope
  # Paths that can be joined and printed in any locale. Under LANG=C, Ruby gives arguments, variables and the working
  # folder an encoding that mixes with no other. So each path keeps its bytes and is called UTF-8, valid or not.
  module FilePath
    class << self
      def of(path) = String.new(File.path(path), encoding: Encoding::UTF_8)

      # Only a relative path needs the working folder, which may have been deleted.
      def absolute(path, base = nil)
        File.absolute_path?(path) ? File.absolute_path(of(path)) : File.absolute_path(of(path), of(base || Dir.pwd))
      end

      # As `absolute`, where "~" is a home folder.
      def expand(path, base = nil)
        first, slash, rest = of(path).b.partition("/")
        absolute(first.start_with?("~") ? File.expand_path(first).b + slash + rest : path, base)
      end

      def glob(pattern, folder) = Dir.glob(pattern, base: folder).map { |name| File.join(of(folder), of(name)) }
    end
  end
  private_constant :FilePath
end
