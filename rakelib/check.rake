# frozen_string_literal: true

# These rooms' specs start no server, no Rails app and no long run.
quick = %w[support files settings results render capture inventory gates history classic]
        .map { "spec/heapscope/#{_1}" }

desc "Run every linter and the quick specs"
task check: %w[lint compile] do
  sh RbConfig.ruby, "-S", "rspec", "--tag", "~browser", "spec/layout_spec.rb", "spec/heapscope/api/released_spec.rb",
     *quick
end
