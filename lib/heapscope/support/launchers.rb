# frozen_string_literal: true

module HeapScope
  # The commands that started this process, such as bin/puma or bin/jobs. One is under every frame of the main thread
  # and explains none of them, so it is not the app's code even where it lies in the app.
  module Launchers
    # Unlike a script or a Rakefile, a command has no extension and no capital.
    COMMAND = /\A[a-z][\w-]*\z/
    LOADS = /\b(?:require|require_relative|load)\b/
    # What starts a method, a class, a block or a loop.
    OWN_CODE = /\b(?:def|class|module|do|while|until|for)\b|(?<!#)\{/
    # A longer file is a program, and is not read.
    MAX_BYTES = 16 << 10

    class << self
      # A frame has the path as it was typed, or the whole one where another program loaded the file, so both are given.
      # The block gives the names of the libraries' executables.
      def paths
        running.select { |_, file| yield.include?(File.basename(file)) || hands_over?(file) }
               .flat_map { |typed, file| [typed, file, File.realpath(file)] }
      rescue SystemCallError
        [] # The release that it was in has just been deleted.
      end

      private

      # Pairs of a path as typed and its file. Servers change the program's name, and daemons their working folder.
      def running
        frames = (Thread.main.backtrace_locations || []).map { |frame| [frame.path, frame.absolute_path] }
        (frames | [Process.argv0, $PROGRAM_NAME].map { |path| [path, path] }).select { |_, file| command?(file) }
      end

      def command?(file) = file && File.basename(file).b.match?(COMMAND) && File.file?(file)

      # Whether it only loads code and calls it.
      def hands_over?(file)
        code = File.binread(file).gsub(/^\s*#.*/, "") if File.size(file) <= MAX_BYTES
        LOADS.match?(code) && !OWN_CODE.match?(code)
      end
    end
  end
  private_constant :Launchers
end
