# frozen_string_literal: true

desc "Measure speed and memory against their targets; bench[name] runs one file of bench/suites"
task :bench, [:name] => :compile do |_task, arguments|
  ruby "bench/run.rb", *arguments.to_a
end
