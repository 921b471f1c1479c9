# frozen_string_literal: true

namespace :release do
  desc "Run all that a release must pass: CI's tests and every long run; takes hours, and needs root"
  task :check do
    # Each has a process of its own, since `test` changes how the extension is built.
    %w[test lint:workflows release:specs spec:stress matrix rates stress redmine grape gems soak].each do |name|
      sh RbConfig.ruby, "-S", "rake", name
    end
  end

  task(specs: :compile) { sh RbConfig.ruby, "-S", "rspec", "--tag", "release" }
end
