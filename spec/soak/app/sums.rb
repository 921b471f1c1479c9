# frozen_string_literal: true

require "digest"
require "timeout"

module Soak
  # Work whose answer follows from its seed alone, in any process.
  module Sums
    KINDS = (%i[floats strings waiting] * 6 + %i[fibers timeout spawning forking]).freeze

    class << self
      def of(seed) = Random.new(seed).then { |random| public_send(KINDS.sample(random:), random).to_s }

      def floats(random) = Array.new(5000) { Math.sqrt(random.rand) }.sum
      def strings(random) = Digest::SHA256.hexdigest(Array.new(2000) { random.bytes(20) }.sort.join)
      def fibers(random) = Enumerator.produce { random.rand(99) }.then { |numbers| Array.new(200) { numbers.next }.sum }
      def spawning(random) = Process.wait2(spawn("sh", "-c", "exit #{random.rand(99)}")).last.exitstatus
      def forking(random) = Process.wait2(fork { exit!(random.rand(99)) }).last.exitstatus

      # Whether a sleep lasted as long as it should.
      def waiting(_)
        began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        sleep 0.005
        Process.clock_gettime(Process::CLOCK_MONOTONIC) - began >= 0.005
      end

      def timeout(_)
        Timeout.timeout(0.005) { sleep }
      rescue Timeout::Error => e
        e.class
      end
    end
  end
end
