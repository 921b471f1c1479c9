# frozen_string_literal: true

module HeapScope
  module Tasks
    class Replay
      # Turns the recording's addresses into this round's. If a write led to /issues/7 then and leads to /issues/9 now,
      # later requests for /issues/7/edit go to /issues/9/edit.
      class Renames
        # A number, perhaps before a slug or a format; or a generated key, such as a UUID. Not "sign_in" or "step2".
        ID = /\A\d+(?:\z|[-.])|\A(?=.*\d).{8}/

        def initialize(recorded_host, origin)
          @recorded_host = recorded_host
          @origin = origin
          @ids = {}
          @targets = {}
        end

        # Learns from two Addresses that the same request led to. False if they differ by more than ids.
        def follow(recorded, live)
          before, now = [recorded, live].map { _1.path.split("/") }
          return false unless before.size == now.size && before.zip(now).all? { |pair| alike?(*pair) }

          before.zip(now).each_cons(2) { |(parent, _), (old, new)| add(parent, old, new) }
          @targets[recorded.target] = live.target
          true
        end

        # Ids of different tables overlap, so each is known by the part of the path before it.
        def add(parent, old, new) = @ids[[stem(parent), stem(old)]] = stem(new)

        def target(address)
          @targets.fetch(address.target) do
            renamed = address.path.split("/", -1).each_cons(2).map do |parent, part|
              part.sub(/\A[^.]+/) { |id| @ids.fetch([stem(parent), id], id) }
            end
            "/#{renamed.join("/")}#{address.query}"
          end
        end

        # For an Origin, a Referer or a field such as return_to. Any other text comes back as it is.
        def url(text)
          address = Address.new(text)
          return text unless address.http? && address.host == @recorded_host && !text.match?(/\s/)

          text.count("/") > 2 ? @origin + target(address) : @origin
        end

        private

        def stem(part) = part.b[/\A[^.]*/]

        def alike?(old, new) = old == new || (ID.match?(old) && ID.match?(new)) || suffixed?(old, new)

        # A slug that is taken gains a number or a UUID.
        def suffixed?(old, new) = new.start_with?("#{old}-") && ID.match?(new.delete_prefix("#{old}-"))
      end
    end
  end
end
