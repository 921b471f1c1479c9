# frozen_string_literal: true

require_relative "../agent/client"
require_relative "../footprint"
require_relative "inside"
require_relative "split"

module HeapScope
  class Footprint
    # A family's footprint, with the private memory of each process that can be asked divided by cause.
    class Account
      SIZES = %i[pid ppid name rss_bytes pss_bytes private_bytes shared_bytes exact].freeze

      # The Inside of each process that answered, and the error of each that failed to, by pid.
      attr_reader :insides, :errors
      # The master of the process that was named, if that is a fork.
      attr_reader :forked_from

      # Asking a process forks it, which shares its pages again for a moment. So the system is read first.
      def initialize(pid)
        @pid = pid
        @footprint = Footprint.of(pid)
        @limit, @usage = Native::Family.container(pid)
        @forked_from = Native::Family.master_of(pid).then { _1 unless _1 == pid }
        @sharings = @footprint.programs.to_h { [_1.pid, Native::Family.sharing(_1.pid, elders(_1))] }
        @insides = {}
        @errors = {}
      end

      def pids = @footprint.programs.map(&:pid)

      def ask(pid, attach:, in_process:)
        @insides[pid] = Inside.new(AgentLink::Client.new(pid, attach:, in_process:), in_process:)
      rescue SnapshotError, CapabilityError => e
        @errors[pid] = e
      end

      def to_h
        { pss_bytes: (@footprint.pss_bytes if pids.any?), limit_bytes: @limit, usage_bytes: @usage,
          worker_bytes: @footprint.worker_bytes, forked_from:,
          processes: @footprint.processes.map { { **_1.to_h.slice(*SIZES), role: role(_1), **division(_1) } } }
      end

      private

      def role(member)
        return :master if member == @footprint.master

        @footprint.workers.include?(member) ? :worker : :other
      end

      # Those that it may have been forked from. A master is held against a worker, to find the pages that they shared.
      def elders(member)
        return [@footprint.workers.first.pid] if member == @footprint.master
        return [*@forked_from] if member.pid == @pid
        return [] unless member.forked

        [member.ppid, *@footprint.workers.map(&:pid).take(@footprint.workers.index(member) || 0)]
      end

      def division(member)
        own, sharing = [@insides, @sharings].map { _1[member.pid] }
        return { parts: nil } unless own && sharing

        split = Split.new(sharing, (own unless member == @footprint.master), @insides[sharing[:origin]])
        { parts: split.parts, libraries: split.libraries, basis: split.basis,
          inherited_bytes: sharing[:kept] + sharing[:copied], allocator: own.figures[:allocator].to_sym,
          unmeasured: own.figures[:unmeasured].map(&:to_sym) }
      end
    end
  end
end
