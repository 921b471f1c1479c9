# frozen_string_literal: true

module HeapScope
  # As much of a UNIXSocket as an Exchange needs. Ruby's own would leave its library loaded in the app.
  class GuestSocket < IO
    # The command takes a copy of `theirs`. Until it has, that end must stay open here.
    def initialize(ours, theirs)
      super(ours, "r+b")
      @theirs = IO.new(theirs)
    end

    # Only one who may trace the process can take the other end.
    def getpeereid = [Process.euid, Process.egid]

    def read_nonblock(length, exception:) = super.tap { |part| @theirs.close if part.is_a?(String) }

    # Ruby 3.1 has these two only in a library. No scheduler of fibers runs on a thread of heapscope's.
    def wait_readable(seconds) = IO.select([self], nil, nil, seconds)
    def wait_writable(seconds) = IO.select(nil, [self], nil, seconds)

    def sendmsg_nonblock(line, _flags, **_options)
      sent = Native::Attach.send_line(fileno, line)
      raise Errno::EPIPE if sent.nil?

      sent ? line.bytesize : :wait_writable
    end

    def shutdown = Native::Attach.shutdown(fileno)

    def close
      @theirs.close
    ensure
      super
    end
  end
  private_constant :GuestSocket
end
