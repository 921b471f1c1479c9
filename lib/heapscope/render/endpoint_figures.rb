# frozen_string_literal: true

module HeapScope
  # What the text and the page of traces both say of endpoints, beside their objects and times.
  module EndpointFigures
    UNSURE = "A mean with ? is unsure: it rests on too few traced requests."
    # RSS growth has a column once some endpoint has this much.
    NOTABLE_GROWTH = 4 << 20

    class << self
      # Each heading with its figure for each endpoint. A column with nothing to show is left out.
      def byte_columns(endpoints)
        bytes = endpoints.map { |endpoint| endpoint.allocated_bytes&.fetch(:mean) }
        growth = endpoints.map { |endpoint| endpoint.rss_growth[:total] }
        { "Bytes" => (bytes if bytes.any?), "RSS growth" => (growth if growth.any?(NOTABLE_GROWTH..)) }.compact
      end

      def objects(endpoint)
        endpoint.allocations ? "#{Format.count(endpoint.allocations[:mean])}#{"?" if endpoint.unsure}" : "-"
      end

      def legend(endpoints) = (UNSURE if endpoints.any? { |endpoint| unsure?(endpoint) })

      # A sentence if some of the advice on objects is about an endpoint whose mean is unsure.
      def doubt(endpoints, advice)
        named = advice.filter_map { |piece| piece[:endpoint] unless piece[:kind] == "bloat" }
        names = endpoints.select { |endpoint| unsure?(endpoint) }.map(&:name) & named
        "The advice on #{names.join(" and ")} is unsure, because it rests on too few traced requests." if names.any?
      end

      def first_requests(endpoint)
        first = endpoint.first_requests or return

        "Left out: #{Format.plural(first[:requests], "first request")}, which loaded code and filled caches, " \
          "with a mean of #{Format.plural(first[:allocations].round, "object")}."
      end

      private

      def unsure?(endpoint) = endpoint.allocations && endpoint.unsure
    end
  end
end
