# frozen_string_literal: true

# The work appends to a local variable of the scope that it was written in.
history = []

CASE = {
  leak: true,
  codes: %w[HS004],
  holder: /\.history\z/,
  work: -> {
    history << "entry #{history.size}" # leaks
    nil
  }
}.freeze
