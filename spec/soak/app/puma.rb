# frozen_string_literal: true

rackup File.join(__dir__, "config.ru")
bind "tcp://127.0.0.1:0"
threads 1, 3
preload_app!

# Puma would hide a stall by killing the worker.
worker_timeout 3600
worker_shutdown_timeout 3600

on_booted { Soak::Host.grow }
on_worker_boot { Soak::Host.serve }
