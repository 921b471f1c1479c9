# frozen_string_literal: true

module HeapScope
  module Tracing
    # Names the span for each of Rails' notifications. A name never holds SQL, a bound value or a cache key.
    module SpanNames
      class << self
        def action(_event, payload) = "#{payload[:controller]}##{payload[:action]}"
        def template(_event, payload) = "view #{view(payload[:identifier])}"
        def layout(_event, payload) = "layout #{view(payload[:identifier])}"
        def partial(_event, payload) = "partial #{view(payload[:identifier])}"
        def collection(_event, payload) = "collection #{view(payload[:identifier] || "(mixed)")}"
        def instantiation(_event, payload) = "instantiate #{payload[:class_name]}"
        def cache(event, _payload) = "cache #{event.delete_prefix("cache_").delete_suffix(".active_support")}"

        def sql(_event, payload)
          name = payload[:name]
          "SQL #{name.nil? || name == "SQL" ? "(unnamed)" : name}#{" (cached)" if payload[:cached]}"
        end

        private

        def view(identifier) = plain_file?(identifier.to_s) ? "(file)" : LibraryPaths.shorten(identifier)

        # `render file:` can send any file, such as an upload that its user named.
        def plain_file?(path)
          handlers = ::ActionView::Template::Handlers.extensions.map { |extension| ".#{extension}" } - [".html"]
          path.start_with?("/") && !path.end_with?(*handlers)
        end
      end
    end
  end
end
