# frozen_string_literal: true

# The commands for setting up and looking up.

row "config", "patterns" do
  heapscope("config", file("patterns.yml") { "ignore_patterns: [#{words(1000).join(", ")}]" })
end

without_input "help", "explain", "codes", "man", "completion", "about", "version", because: "the text is fixed"
without_input "doctor", "env", "capabilities", because: "the subject is this Ruby"
without_input "self-test", because: "it brings its own program"
