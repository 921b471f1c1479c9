# frozen_string_literal: true

require_relative "matrix/matrix"

desc "Run Puma and Sidekiq with everything on, beside a control; takes SECONDS, SEED and ALLOCATORS"
task :soak, [:ruby] do |_, arguments|
  # SECONDS goes on under another name, because bash counts up from the one that it inherits.
  settings = { "SOAK_SECONDS" => ENV.delete("SECONDS") || "3600", "SOAK_ALLOCATORS" => ENV.fetch("ALLOCATORS", "all"),
               "SOAK_SEED" => ENV.fetch("SEED") { rand(1_000_000).to_s } }
  Matrix.run([Matrix::SoakRun.new(arguments[:ruby] || "3.4", settings)])
end
