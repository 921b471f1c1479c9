# frozen_string_literal: true

require "fileutils"
require "tmpdir"

module Bench
  # Real programs with large inputs, which are drawn from a fixed seed. Debian has a package of each name.
  module Programs
    FOLDER = File.join(Dir.tmpdir, "heapscope-programs")
    COMMANDS = {
      asciidoctor: %w[asciidoctor -o book.html book.adoc],
      jekyll: %w[jekyll build --quiet --disable-disk-cache],
      rubocop: %w[rubocop --cache false --no-parallel --format quiet --out offenses.txt --fail-level fatal models.rb]
    }.freeze
    WORDS = %w[memory heap object grows holder worker request garbage line library peak string thread page].freeze

    class << self
      # The file of its command, or nil if it is not installed.
      def path(name)
        ENV.fetch("PATH").split(":").map { File.join(_1, name.to_s) }.find { File.executable?(_1) }
      end

      # The folder to run it in.
      def prepare(name)
        @random = Random.new(1)
        File.join(FOLDER, name.to_s).tap do |folder|
          send(name).each do |file, text|
            FileUtils.mkdir_p(File.dirname(File.join(folder, file)))
            File.write(File.join(folder, file), text)
          end
        end
      end

      private

      def words(count) = Array.new(count) { WORDS.sample(random: @random) }.join(" ")
      def prose = "#{words(30)} *#{words(2)}* #{words(20)} `#{words(1)}` #{words(20)}.\n\n"
      def list = "#{Array.new(5) { "* #{words(8)}\n" }.join}\n"

      def asciidoctor
        table = -> { "|===\n#{Array.new(4) { "|#{words(2)} |#{words(3)} |#{words(1)}\n" }.join}|===\n\n" }
        parts = Array.new(6000) { "== Part #{_1}\n\n#{prose}#{list}#{table.call}#{prose}" }
        { "book.adoc" => "= Book\n\n#{parts.join}" }
      end

      def jekyll
        posts = Array.new(2000) do |index|
          body = Array.new(4) { "## #{words(3)}\n\n#{prose}#{list}#{prose}" }.join
          ["_posts/2020-01-01-post-#{index}.md", "---\nlayout: post\ntitle: #{words(4)}\n---\n#{body}"]
        end
        { **posts.to_h, "_layouts/post.html" => "<h1>{{ page.title }}</h1>\n{{ content }}\n",
                        "_config.yml" => "title: Blog\n" }
      end

      def rubocop
        classes = Array.new(1800) do |index|
          <<~RUBY
            class Model#{index}
              def total(rows, rate = #{index})
                sum = rows.select { |row| row[:kind] == "#{words(1)}" }.map { |row| row[:price] * rate }.sum
                if sum > 100 then puts "#{words(4)}" else warn("#{words(3)}") end
                { :sum => sum, :label => "#{words(2)}" }
              end
            end
          RUBY
        end
        { "models.rb" => classes.join("\n"),
          ".rubocop.yml" => "AllCops:\n  NewCops: disable\n  SuggestExtensions: false\n" }
      end
    end
  end
end
