# frozen_string_literal: true

# Instrumentation is installed for each job instead of once, as a new module.
class Client
  def get = :ok
end

CASE = {
  leak: true,
  codes: %w[HS001 HS004],
  holder: /\AClient/,
  work: -> {
    5.times { Client.prepend(Module.new) } # leaks
    nil
  }
}.freeze
