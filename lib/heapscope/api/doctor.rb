# frozen_string_literal: true

# The module function that describes this installation.
module HeapScope
  def self.doctor
    settings = SETTINGS.values.reject { |setting| %i[callable logger].include?(setting.type) }
    values = settings.to_h { |setting| [setting.name, config.public_send(setting.name).dup] }
    { version: VERSION, ruby: RUBY_VERSION, engine: RUBY_ENGINE, platform: RUBY_PLATFORM,
      capabilities: capabilities.to_h, config: values.merge(ignore_patterns: config.ignore_patterns.map(&:source)) }
  end
end
