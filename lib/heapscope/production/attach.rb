# frozen_string_literal: true

require_relative "agent/socket_folder"

module HeapScope
  # Connects to a Ruby process that has no agent, by loading a Guest into it. See docs/production.md.
  module Attach
    LIB = File.expand_path("..", __dir__)
    # All that a Guest needs, in the order in which it loads. The first loads the others.
    FILES = %w[production/attach/arrival version].push(
      *%w[errors arguments clock error_line file_path format launchers library_paths
          native_json typed].map { "support/#{_1}" },
      *%w[config graph_walk guard noise own_thread app_threads standstill].map { "settings/#{_1}" },
      *%w[peek code values condition ways frame stack scope closure reading calls arithmetic operations copies rules
          gauges proof other_threads library chain reader entries writers uses growing].map { "bounds/#{_1}" },
      *%w[agent/protocol lines agent/exchange attach/guest_socket attach/guest].map { "production/#{_1}" }
    ).map { "#{LIB}/#{_1}.rb" }.freeze

    class << self
      def ruby?(pid) = supported? && pid != Process.pid && Native::Attach.ruby?(pid)

      # Why the process cannot be attached to, as a clause, or nil. It does not touch the process.
      def obstacle(pid)
        binary_for(pid)
        nil
      rescue CapabilityError => e
        e.message
      end

      # A socket on which the process answers one request.
      def connect(pid)
        binary = binary_for(pid)
        UNIXSocket.for_fd(unsuspendable { Native::Attach.connect(pid, binary, sources) })
      rescue CapabilityError => e
        raise CapabilityError, "cannot attach to process #{pid}: #{e.message}."
      end

      private

      def supported? = Native.const_defined?(:Attach, false)
      def sources = @sources ||= FILES.flat_map { |path| [path.b, File.binread(path)] }.join("\0")

      def binary_for(pid)
        raise CapabilityError, "attaching works only on Linux, on x86-64 and arm64" unless supported?
        raise CapabilityError, "it is this command" if pid == Process.pid

        version = Native::Attach.examine(pid)
        Extension.find(version) || raise(CapabilityError, missing(version))
      end

      def missing(version)
        is_old = (version.split(".").map(&:to_i) <=> [3, 1]).negative?
        return "it runs Ruby #{version}, and heapscope needs Ruby 3.1 or later" if is_old

        "it runs Ruby #{version}, and this heapscope has no build for that. Install the precompiled gem, or install " \
          "heapscope with that Ruby"
      end

      # Ctrl-Z must not catch this command in the moment for which it has stopped the process.
      def unsuspendable
        before = trap("TSTP", "IGNORE")
        yield
      ensure
        trap("TSTP", before)
      end
    end
  end
  private_constant :Attach
end
