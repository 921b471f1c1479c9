# frozen_string_literal: true

require_relative "test/plan"

rspec = TestRun::Plan::RSPEC

desc "Run every linter and test but the long ones, on all cores; NEWEST=1 adds the newest Ruby, as CI does"
task :test do
  # Optimising the whole program at once would take most of a build's time. `rake release:check` tests that build.
  ENV.update("CARGO_PROFILE_RELEASE_LTO" => "off", "CARGO_PROFILE_RELEASE_CODEGEN_UNITS" => "16")
  Rake::Task[:compile].invoke
  TestRun::Jobs.new(TestRun::Plan.jobs(newest: ENV.delete("NEWEST") == "1")).run or abort
end

desc "Run the core crate's tests"
task("test:rust") { sh HeapScopeBuild::Toolchain.cargo, "test", "--locked" }

desc "Run the specs in one process, without the check of types"
task(spec: :compile) { sh(*rspec) }

desc "Run the specs that touch the VM under GC.stress"
task("spec:stress" => :compile) { sh(*TestRun::Plan.gc_stress("1")) }

desc "Set up Debian's Redmine, and run the specs that need it"
task redmine: :compile do
  sh "bench/redmine/setup"
  sh(*rspec, "--exclude-pattern", "", "spec/redmine")
end

desc "Set up Debian's sources of Grape and Rack, and run heapscope/suite on their suites"
task grape: :compile do
  sh "bench/grape/setup"
  sh(*rspec, "--exclude-pattern", "", "spec/grape")
end
