# frozen_string_literal: true

desc "Run heapscope amid threads, forks, signals and more; takes SECONDS, SEED and CONTROL"
task stress: :compile do
  settings = { "STRESS_SEED" => ENV.fetch("SEED") { rand(1_000_000).to_s },
               "STRESS_SECONDS" => ENV.fetch("SECONDS", "60"), "STRESS_CONTROL" => ENV.fetch("CONTROL", nil) }
  sh settings, RbConfig.ruby, "-S", "rspec", "spec/stress/stress_spec.rb"
end

desc "Count false alarms and misses on random workloads; takes CYCLES and SEEDS"
task(rates: :compile) { ruby "-Ilib", "spec/corpus/rates.rb" }
