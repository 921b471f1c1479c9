# frozen_string_literal: true

module HeapScope
  module Tasks
    class Boot
      # The text of Costs.
      class Outline
        HEADINGS = ["RSS", "RUBY", "NATIVE", "FILES", "GEM", "REQUIRED BY"].freeze
        NAMES = 3
        NO_REQUESTS = "To see which gems' code never runs, give requests with PATHS=/a,/b or HAR=visit.har."
        ADVICE = ["Other pages, jobs or the boot may still need them, or may read their constants.",
                  "To load one only where it is used, move its `require` there, and give it `require: false` in " \
                  "the Gemfile.", "It stays loaded while another gem requires it."].freeze

        def initialize(costs, top)
          @costs = costs
          @top = top
          @gems = costs[:gems]
        end

        def lines = [*headline, *table, *companions, "", *idle]

        private

        def headline
          rss, gems, app = @costs.values_at(:rss_bytes, :gems_bytes, :app_bytes).map { Format.bytes(_1) }
          ["RSS is #{rss} after boot: #{gems} for #{Format.plural(@gems.size, "library", "libraries")}, and #{app} " \
           "for the app.", "The rest is Ruby, Bundler, free memory, and native memory that no gem took as it loaded."]
        end

        def table
          return [] if @gems.empty?

          rows = @gems.first(@top).map do |gem|
            [*gem.values_at(:bytes, :ruby_bytes, :native_bytes, :file_bytes).map { Format.bytes(_1) }, gem[:name],
             list(gem[:required_by])]
          end
          ["", "Leaving out one gem, with what only it requires, would save:",
           *Table.columns([HEADINGS, *rows], right: [0, 1, 2, 3], widths: [9]), *smaller(@gems)]
        end

        def companions
          rows = @gems.first(@top).reject { _1[:goes_with].empty? }.map do |gem|
            [gem[:name], list(gem[:goes_with].map { "#{_1[:name]} (#{Format.bytes(_1[:bytes])})" })]
          end
          rows.empty? ? [] : ["", "What would go with each:", *Table.labelled(rows)]
        end

        # Only those that the app asks for itself, since it can do nothing about the others.
        def idle
          requests = @costs[:requests] or return [NO_REQUESTS]
          gems = @gems.select { !_1[:ran] && _1[:required_by].intersect?([Names::APP, Names::GEMFILE]) }
          return ["Each gem that the app or its Gemfile requires ran some code in #{requests}."] if gems.empty?

          rows = gems.first(@top).map { [Format.bytes(_1[:bytes]), _1[:name], "required by #{list(_1[:required_by])}"] }
          ["No code of these ran in #{requests}:", *Table.columns(rows, right: [0], widths: [9]), *smaller(gems),
           *ADVICE]
        end

        def smaller(gems)
          rest = gems.drop(@top)
          rest.empty? ? [] : ["and #{Format.count(rest.size)} more, of up to #{Format.bytes(rest.first[:bytes])} each"]
        end

        def list(names)
          more = " and #{Format.count(names.size - NAMES)} more" if names.size > NAMES
          "#{names.first(NAMES).join(", ")}#{more}"
        end
      end
    end
  end
end
