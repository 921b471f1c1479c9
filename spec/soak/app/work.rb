# frozen_string_literal: true

require "digest"
require "json"
require "nokogiri"
require "sqlite3"
require "zlib"
require_relative "children"

module Soak
  # The tasks of requests and jobs. A task's result depends only on its kind and its seed.
  class Work
    def self.call(task)
      work = -> { JSON.generate(new(task.fetch(:seed)).public_send(task.fetch(:kind))) }
      task[:peak] && defined?(Watching) ? Watching.peak(&work) : work.call
    end

    def initialize(seed)
      @random = Random.new(seed)
    end

    def page
      posts = Post.order(:id).limit(@random.rand(1..6)).to_a
      digest(PostsController.render(:index, assigns: { posts: }))
    end

    def xml
      document = Nokogiri::XML("<list>#{words(200).map { "<item id='#{_1}'><b>#{_1}</b></item>" }.join}</list>")
      document.xpath("//item[contains(@id, 'a')]").each(&:remove)
      digest(document.to_xml, Nokogiri::HTML5.fragment(document.root.inner_html).text)
    end

    # It defines no function in Ruby, because sqlite3 1.7 crashes once compaction has moved that block.
    def sqlite
      database = SQLite3::Database.new(":memory:")
      database.execute("CREATE TABLE words (word TEXT)")
      words(100).each { database.execute("INSERT INTO words VALUES (?)", [_1]) }
      digest(database.execute("SELECT upper(word) FROM words ORDER BY 1"))
    ensure
      database&.close
    end

    # zlib works without the GVL.
    def zlib = digest(Zlib.inflate(Zlib.deflate(words(500).join * 40)))

    # Threads pass each other inside Rails' notifier.
    def events
      in_threads(3) do |work|
        Array.new(100) { ActiveSupport::Notifications.instrument("cache_read.active_support") { Thread.pass } }
        work.zlib
      end
    end

    def threads
      Thread.new { loop { Array.new(100) { "x" * 1000 } && Thread.pass } }.tap { Thread.pass }.kill.join
      in_threads(@random.rand(2..4)) { |work| [work.xml, Fiber.new { work.sqlite }.resume] }
    end

    def compaction
      kept = words(5000).each_slice(10).map(&:first)
      GC.compact
      digest(kept, xml)
    end

    def spawning = Children.wait { spawn("sh", "-c", "sleep 0.05; exit #{@random.rand(100)}") }
    def spawning_many = Children.waitall(2) { spawn("sh", "-c", ["exit 9", "kill -TERM $$"].sample(random: @random)) }

    # `exit` runs the exit handlers and the finalizers, and `exit!` does not.
    def forking
      ending = %i[exit exit!].sample(random: @random)
      Children.wait { fork { Process.public_send(ending, digest(xml, zlib).to_i(16) % 100) } }
    end

    private

    def words(count) = Array.new(count) { @random.rand(36**8).to_s(36) }
    def digest(*parts) = Digest::SHA256.hexdigest(parts.join)[0, 16]

    def in_threads(count, &)
      Array.new(count) { Thread.new(Work.new(@random.rand(2**32)), &) }.map(&:value)
    end
  end
end
