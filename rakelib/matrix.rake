# frozen_string_literal: true

require_relative "matrix/matrix"

desc "Build and run the specs on every supported Ruby and on Debian 13, or on one Ruby: matrix[4.0]"
task :matrix, [:ruby] do |_, arguments|
  entries = arguments[:ruby] ? arguments.to_a.map { Matrix::Interpreter.new(_1) } : Matrix.entries
  Matrix.run(entries)
end

desc "Run the Rails, Rack, Puma and Sidekiq specs in a Debian 13 chroot; needs root"
task("matrix:debian13") { Matrix.run([Matrix::Chroot.new]) }
