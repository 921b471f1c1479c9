# frozen_string_literal: true

module HeapScope
  module Tune
    # One thing to try. Two of the same `group` cannot go together. It is a longer form of its `base`, if it has one,
    # and is recommended only if it beats that. `start` and `before_fork` are Ruby. `library` is a part of the name of
    # a file that the server must have loaded, and `install` is the Dockerfile's line for that. One that `trades`
    # buys memory with time, by its nature.
    Remedy = Struct.new(:name, :group, :base, :env, :start, :preload, :before_fork, :library, :install, :trades,
                        keyword_init: true) do
      # A longer form, with more variables or with other code.
      def and(name, env: {}, **changes)
        Remedy.new(**to_h, name:, base: self, env: self.env.to_h.merge(env), **changes)
      end

      # Its shorter forms, and then itself.
      def forms = [*base&.forms].push(self)
    end
  end
end
