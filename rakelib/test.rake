# frozen_string_literal: true

rspec = [RbConfig.ruby, "-S", "rspec"]

desc "Run every linter and test, but for Redmine's"
task test: %w[lint test:rust spec spec:types spec:stress]

desc "Run the core crate's tests"
task("test:rust") { sh HeapScopeBuild::Toolchain.cargo, "test", "--locked" }

desc "Run the specs"
task(spec: :compile) { sh(*rspec) }

desc "Compare sig/ with the code, and check the specs' calls against it"
task "spec:types" => :compile do
  ruby "-Ilib", "spec/support/signatures/audit.rb"
  sh({ "CHECK_TYPES" => "1" }, *rspec, "spec/heapscope")
end

desc "Run the specs that touch the VM under GC.stress"
task "spec:stress" => :compile do
  # Each allocation costs a full collection, so no other file is loaded.
  files = Dir["spec/**/*_spec.rb"].select { File.binread(_1).match?(/, :vm\b/) }
  sh({ "GC_STRESS" => "1" }, *rspec, "--tag", "vm", *files)
end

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
