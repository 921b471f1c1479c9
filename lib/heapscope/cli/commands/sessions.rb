# frozen_string_literal: true

module HeapScope
  class CLI
    module Commands
      # Lists the sessions.
      class SessionsCommand < Command
        command "sessions", "List the sessions saved under this folder."
        option "--limit N", "Only the newest N.", type: :count

        def call
          sessions = Session.list
          sessions = sessions.last(options[:limit]) if options[:limit]
          rows = sessions.map { |session| [session[:name], session[:reports].size, session[:created_at]] }
          show(sessions) { rows.empty? ? "No sessions." : columns([%w[SESSION REPORTS CREATED], *rows]) }
        end
      end

      # Lists the sessions' reports.
      class HistoryCommand < Command
        command "history", "List the reports that those sessions recorded, the newest first."
        option "--limit N", "How many to show.", type: :count, default: 20

        def call
          entries = Session.list.flat_map { |session| session[:reports].map { { session: session[:name], **_1 } } }
          newest = entries.sort_by.with_index { |entry, index| [entry[:at].to_s, index] }.last(options[:limit]).reverse
          rows = newest.map { |entry| entry.values_at(:at, :session, :label, :healthy, :path) }
          show(newest) { rows.empty? ? "No reports." : columns([%w[TIME SESSION LABEL HEALTHY FILE], *rows]) }
        end
      end
    end
  end
end
