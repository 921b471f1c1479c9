# frozen_string_literal: true

require_relative "matrix/matrix"

desc "Run Puma and Sidekiq with everything on, beside a control, after soak:attach; takes SECONDS, SEED and ALLOCATORS"
task :soak, [:ruby] => "soak:attach" do |_, arguments|
  # SECONDS goes on under another name, because bash counts up from the one that it inherits.
  settings = { "SOAK_SECONDS" => ENV.delete("SECONDS") || "3600", "SOAK_ALLOCATORS" => ENV.fetch("ALLOCATORS", "all"),
               "SOAK_SEED" => ENV.fetch("SEED") { rand(1_000_000).to_s } }
  Matrix.run([Matrix::SoakRun.new(arguments[:ruby] || "3.4", settings)])
end

desc "Attach to loaded Puma clusters on every Ruby; takes ATTACHES and SEED"
task "soak:attach" do
  minors = Matrix::Interpreter::MINORS
  settings = { "SOAK_ATTACHES" => Integer(ENV.fetch("ATTACHES", 10_000)).fdiv(minors.size).ceil.to_s,
               "SOAK_SEED" => ENV.fetch("SEED") { rand(1_000_000).to_s } }
  puts "Attaching with SEED=#{settings["SOAK_SEED"]}"
  Matrix.run(minors.map { Matrix::AttachSoak.new(_1, settings) })
end
