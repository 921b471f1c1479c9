# frozen_string_literal: true

module HeapScope
  module Tasks
    class Replay
      # The entries of an HTTP Archive that reached the app, in the order in which they were sent.
      class Har
        # `left_out` counts the other entries by their reason.
        attr_reader :entries, :left_out

        # `host` picks the app's host, if the file has it. An error names the file, and quotes nothing from it.
        def self.read(path, host:)
          JsonFile.read(path) do |document|
            entries = document["log"]["entries"] if document["log"].is_a?(Hash)
            raise InvalidReportError, "the file is not a HAR file: it has no log.entries" unless entries.is_a?(Array)

            new(entries.map.with_index(1) { |fields, number| Entry.new(fields, number) }, host)
          end
        end

        def initialize(all, host)
          host = app_host(all.reject(&:left_out), host)
          groups = all.group_by { |entry| entry.left_out || ("for other hosts" unless entry.address.host == host) }
          @entries = in_order(groups[nil])
          @left_out = groups.except(nil).transform_values(&:size)
          refuse_lost_body
        end

        private

        def refuse_lost_body
          entry = @entries.find(&:lost_body?) or return

          raise InvalidReportError, "entry #{entry.number} is a redirected #{entry.verb} whose body was not saved, " \
                                    "as in every HAR file from Safari; record with Chrome or Firefox"
        end

        # The host of most pages, since a tracker may well get more requests than the app. The first wins a tie.
        def app_host(entries, given)
          raise InvalidReportError, "the file has no answered request, other than for assets" if entries.empty?

          given &&= Address.new("//#{given}").host
          return given if entries.any? { _1.address.host == given }

          by_host = entries.group_by { _1.address.host }
          by_host.max_by { |_, own| [own.count(&:page?), own.size] }.first
        end

        # The format leaves sorting to the reader. If an entry has no true time, the file's order is all there is.
        def in_order(entries) = entries.all?(&:started) ? entries.sort_by { [_1.started, _1.number] } : entries
      end
    end
  end
end
