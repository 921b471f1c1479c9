# frozen_string_literal: true

# Classes, singleton methods, Symbols, threads and fibers are made and dropped.
serial = 0

CASE = {
  leak: false,
  codes: [],
  holder: nil,
  work: -> {
    50.times do
      Class.new { define_method(:size) { 1 } }.new.size
      Object.new.tap { |object| object.define_singleton_method(:call) { 2 } }.call
      "symbol #{serial += 1}".to_sym
      [1, 2].each.next
    end
    Array.new(3) { Thread.new { Thread.current[:scratch] = "x" * 1000 } }.each(&:join)
    nil
  }
}.freeze
