# frozen_string_literal: true

desc "Run every linter"
task lint: %w[lint:rustfmt lint:clippy lint:rubocop lint:rbs lint:eslint]

namespace :lint do
  task(:rustfmt) { sh HeapScopeBuild::Toolchain.cargo, "fmt", "--all", "--check" }

  task :clippy do
    sh({ "RUBY" => RbConfig.ruby }, HeapScopeBuild::Toolchain.cargo,
       *%w[clippy --locked --workspace --all-targets -- -D warnings])
  end

  task(:rubocop) { sh "rubocop" }

  # Only Debian's own Node.js finds the modules of Debian's ESLint by itself.
  task :eslint do
    sh({ "NODE_PATH" => "/usr/share/nodejs" }, *%w[eslint --format unix lib/heapscope/render/page/assets])
  end

  desc "Check the workflows for GitHub Actions with actionlint, which micromamba installs if it is not on PATH"
  task :workflows do
    prefix = Matrix.cache("actionlint")
    actionlint = system("actionlint", "-version", out: File::NULL) ? "actionlint" : File.join(prefix, "bin/actionlint")
    unless actionlint == "actionlint" || File.executable?(actionlint)
      sh(*%w[micromamba create --quiet --yes --override-channels --channel conda-forge --prefix], prefix, "actionlint")
    end
    sh actionlint, "examples/ci/github-actions.yml", *Dir[".github/workflows/*.yml"]
  end

  task rbs: :compile do
    # Debian adds Ruby's version to the name.
    versioned = File.join(RbConfig::CONFIG["bindir"], "rbs#{RUBY_VERSION[/\d+\.\d+/]}")
    sh File.executable?(versioned) ? versioned : "rbs", "-I", "sig", "validate", "--silent"
    ruby "-Ilib", "spec/support/signatures/audit.rb"
  end
end
