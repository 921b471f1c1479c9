# frozen_string_literal: true

module HeapScope
  # Writes a file so that a reader sees the old contents or the new, and never a part.
  module AtomicFile
    # These name an open descriptor. Replacing the file behind one would cut off whoever else writes to it.
    DESCRIPTOR = %r{\A/(dev/(stdout|stderr|fd/\d+)|proc/[^/]+/fd/\d+)\z}

    class << self
      # Returns `path`. A failure raises the system's error, naming `path`, and leaves the old file as it was.
      # In place of `text`, a block may write to the open file. Unless `durable`, it does not wait for the disk, so a
      # power cut may damage the file.
      def write(path, text = nil, durable: true, &contents)
        contents ||= ->(file) { file.write(text) }
        name = FilePath.absolute(Arguments.path!(:path, path))
        stream?(name) ? append(name, contents) : replace(name, contents, durable)
        path
      rescue SystemCallError => e
        raise SystemCallError.new("cannot write #{Format.plain(path)}", e.errno)
      end

      # For a check before long work. Missing folders are made when the file is written.
      def writable?(path)
        existing = FilePath.absolute(path)
        return !File.directory?(existing) && File.writable?(existing) if File.exist?(existing)

        existing = File.dirname(existing) until File.exist?(existing)
        File.directory?(existing) && File.writable?(existing)
      end

      def stream?(name) = name.b.match?(DESCRIPTOR) || (File.exist?(name) && !File.file?(name))

      # With those above it.
      def make_folder(folder)
        return if File.exist?(folder)

        make_folder(File.dirname(folder))
        Dir.mkdir(folder)
      rescue Errno::EEXIST
        raise unless File.directory?(folder)
      end

      private

      def append(name, contents)
        { "/dev/stdout" => $stdout, "/dev/stderr" => $stderr }[name]&.flush
        File.open(name, "ab", &contents)
      end

      def replace(name, contents, durable)
        make_folder(File.dirname(name))
        target = File.realdirpath(name)
        old = File.stat(target) if File.exist?(target)
        raise Errno::EACCES if old && !File.writable?(target)

        temporary = File.join(File.dirname(target), ".heapscope-#{Random.urandom(8).unpack1("H*")}.tmp")
        fill(temporary, contents, old, durable)
        File.rename(temporary, target)
      ensure
        File.unlink(temporary) if temporary && File.exist?(temporary)
      end

      def fill(name, contents, old, durable)
        File.open(name, File::WRONLY | File::CREAT | File::EXCL, old ? 0o600 : 0o666, binmode: true) do |file|
          file.sync = true # A child that the program forks meanwhile would write what is buffered a second time.
          contents.call(file)
          file.chown(old.uid, old.gid) if old && Process.euid.zero?
          file.chmod(old.mode & 0o777) if old
          file.fsync if durable
        end
      end
    end
  end
  private_constant :AtomicFile
end
