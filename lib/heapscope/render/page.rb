# frozen_string_literal: true

require_relative "page/tags"

module HeapScope
  # The frame of every HTML report: one file that carries its own style and script, and may fetch nothing.
  module Page
    extend Tags

    autoload :ComparisonPage, "#{__dir__}/page/comparison_page"
    autoload :HeapChangePage, "#{__dir__}/page/heap_change_page"
    autoload :HeapPage, "#{__dir__}/page/heap_page"
    autoload :LeakPage, "#{__dir__}/page/leak_page"
    autoload :PeakPage, "#{__dir__}/page/peak_page"
    autoload :PostmortemPage, "#{__dir__}/page/postmortem_page"
    autoload :RunPage, "#{__dir__}/page/run_page"
    autoload :TracesPage, "#{__dir__}/page/traces_page"
    autoload :TunePage, "#{__dir__}/page/tune_page"

    SCRIPTS = %w[format tables boxes icicle zooms main].freeze

    class << self
      # `body` is made with Tags.
      def render(title, body)
        head = [void(:meta, charset: "utf-8"), void(:meta, name: "viewport", content: "width=device-width"),
                void(:meta, "http-equiv": "Content-Security-Policy", content: policy),
                void(:link, rel: "icon", href: "data:,"), tag(:title, "#{title} - heapscope"), tag(:style, raw(style))]
        "<!DOCTYPE html>\n#{tag(:html, tag(:head, head), tag(:body, tag(:main, body), tag(:script, raw(script))),
                                lang: "en")}\n"
      end

      private

      def policy
        "default-src 'none'; img-src data:; style-src 'unsafe-inline'; " \
          "script-src 'sha256-#{[Native.sha256(script)].pack("m0")}'"
      end

      def style = @style ||= asset("page.css")
      def script = @script ||= SCRIPTS.map { |name| asset("#{name}.js") }.join("\n")

      # A browser hashes the script with Unix line ends, whatever a checkout made of them.
      def asset(name) = File.read("#{__dir__}/page/assets/#{name}", encoding: Encoding::UTF_8).delete("\r")
    end
  end
end
