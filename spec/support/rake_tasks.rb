# frozen_string_literal: true

# Runs rake in a fresh process, with this checkout's gem on the load path.
module RakeTasks
  # Settings that a developer's shell may have exported.
  UNSET = %w[HOST FILE TASK PATHS HAR HEADERS RELOAD OUTPUT CLASS TOP RAILS_ENV LEAK RELOAD]
          .to_h { |name| [name, nil] }.freeze

  def rake(*arguments, chdir:, env: {}, **options)
    run_command(*Subprocess::RUBY, "-S", "rake", *arguments, chdir:, env: UNSET.merge(env), **options)
  end

  def exit_with(status) = satisfy("exit with #{status}") { |result| result.status.exitstatus == status }
end

RSpec.configure { |config| config.include RakeTasks }
