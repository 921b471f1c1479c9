# frozen_string_literal: true

module HeapScope
  # Loads the libraries that only one feature needs, such as the agent's sockets. Each defines a constant in Object.
  module Library
    def self.load(*names)
      names.each do |name|
        require name
      rescue FrozenError
        raise CapabilityError, "Ruby's #{name} library cannot be loaded, because Object or another core class is " \
                               "frozen. Put `require #{name.dump}` before the code that freezes it."
      end
    end
  end
  private_constant :Library
end
