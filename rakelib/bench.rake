# frozen_string_literal: true

desc "Measure speed and memory against their targets; bench[name] runs one file of bench/suites"
task :bench, [:name] => :compile do |_task, arguments|
  ruby "bench/run.rb", *arguments.to_a
end

desc "The same on Ruby 3.4 under YJIT, with Redmine 6 and Rails 7.2"
task "bench:rails", [:name] do |_task, arguments|
  require_relative "matrix/matrix"
  Matrix.run([Matrix::RedmineBench.new("3.4", arguments.to_a)])
end
