# frozen_string_literal: true

require_relative "matrix/matrix"

desc "Build and run the specs on every supported Ruby, with Rails 7.2 and on Debian 13, or on one Ruby: matrix[4.0]"
task :matrix, [:ruby] do |_, arguments|
  entries = arguments[:ruby] ? arguments.to_a.map { Matrix::Interpreter.new(_1) } : Matrix.entries
  Matrix.run(entries)
end

desc "Run the Rails, Rack, Puma and Sidekiq specs under YJIT on Ruby 3.4 and 4.0, or on one: matrix:rails[4.0]"
task "matrix:rails", [:ruby] do |_, arguments|
  Matrix.run((arguments[:ruby] ? arguments.to_a : Matrix::RailsRun::MINORS).map { Matrix::RailsRun.new(_1) })
end

desc "Run short forms of matrix and matrix:rails on the newest Ruby"
task "matrix:newest" do
  minor = Matrix::Interpreter::MINORS.last
  Matrix.run([Matrix::Interpreter, Matrix::RailsRun].map { _1.new(minor, short: true) })
end

desc "Run the Rails, Rack, Puma and Sidekiq specs in a Debian 13 chroot; needs root"
task("matrix:debian13") { Matrix.run([Matrix::Chroot.new]) }
