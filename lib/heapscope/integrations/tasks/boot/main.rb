# frozen_string_literal: true

require_relative "../../tasks"
require_relative "native_meter"
require_relative "survey"

# This file is the program of a FreshProcess.
module HeapScope
  module Tasks
    class Boot
      # Boots the app under a Survey or a NativeMeter. It loads no gem first, as the Gemfile may want another version.
      module Main
        class << self
          # `environment` is a Rails app's file. Any other app is booted by its config.ru.
          def run(job, file, environment = nil)
            NativeJson.leave_library
            meter = job == "survey" ? Survey.new : NativeMeter.new(**NativeJson.parse(File.binread(file)))
            Requires.watch(meter) { environment ? boot(environment) : App.rack }
            JsonOutput.save(file, answer: meter.finish)
          rescue StandardError => e
            JsonOutput.save(file, error: ErrorLine.cause(e), is_limit: ExitStatus.of_error(e) != ExitStatus::BAD_INPUT)
          end

          private

          def boot(file)
            Tasks.guard("booting the app") { require file } or raise BadInput, "the app exited before it had booted"
          end
        end
      end
    end
  end

  Tasks::Boot::Main.run(*ARGV.shift(ARGV.size)) if $PROGRAM_NAME == __FILE__
end
