# frozen_string_literal: true

# Each reload wraps the handler in one more block, which captures the one before.
module Router
  @handler = -> { :ok }

  def self.wrap
    inner = @handler
    @handler = -> { inner.call } # leaks
  end
end

CASE = {
  leak: true,
  codes: %w[HS001 HS005 HS006],
  holder: /\ARouter\.@handler/,
  work: -> {
    10.times { Router.wrap }
    nil
  }
}.freeze
