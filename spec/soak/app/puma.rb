# frozen_string_literal: true

rackup File.join(__dir__, "config.ru")
bind "tcp://127.0.0.1:0"
threads 1, 3
preload_app!

# With the matrix's nio4r, which has only its engine in Ruby, Puma's idle reactor would take most of the CPU time.
queue_requests false

# Puma would hide a stall by killing the worker.
worker_timeout 3600
worker_shutdown_timeout 3600

# A worker of Puma 6 can hang by itself as it stops, if its server closes a pipe while the TERM handler is still writing
# to it (puma/puma#3677). This write keeps the GVL, so the two cannot meet.
require "puma/server"
Puma::Server.prepend(Module.new do
  def notify_safely(message)
    @notify&.write_nonblock(message)
  rescue IOError, Errno::EPIPE
    nil # The server has already stopped.
  end
end)

on_booted { Soak::Host.grow }
on_worker_boot { Soak::Host.serve }
