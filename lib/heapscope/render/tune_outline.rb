# frozen_string_literal: true

module HeapScope
  # What is said of a search for a smaller server, in its text and on its page.
  class TuneOutline
    FIGURES = { pss_bytes: "Memory (PSS)", cpu_seconds: "CPU time", gc_ms: "GC time", p99_ms: "p99",
                boot_seconds: "Boot" }.freeze
    COMPARED = %i[cpu_seconds gc_ms p99_ms].freeze
    STOPS = { interrupted: "Stopped", out_of_time: "Out of time", failed: "The server failed" }.freeze
    NO_GAIN = { nothing: "No setting made the server smaller, beyond the noise and for no more CPU time",
                refuted: "No setting is recommended, because the best one did not hold up in fresh trials" }.freeze
    KEY = "± is the standard error, and a change in brackets is within the noise."

    attr_reader :baseline, :best, :trials

    # `fields` are those of the JSON.
    def initialize(fields)
      @fields = fields
      @baseline, @best, @trials = fields.values_at(:baseline, :best, :trials)
    end

    def gain? = best[:name] != baseline[:name]
    def confirmed? = @fields[:ending] == :confirmed

    def headline
      stop = STOPS[@fields[:ending]]
      return NO_GAIN.fetch(@fields[:ending]) { "#{stop} before any setting could be told from the noise" } unless gain?

      stop ? "#{stop}. The best so far, which is not confirmed, has #{saving}" : saving
    end

    # Nil if there is nothing to name.
    def winner
      return "With #{best[:name]}." if gain?

      leader = trials.find { !_1[:out] }
      "The smallest so far has #{leader[:name]}." if STOPS.key?(@fields[:ending]) && leader&.[](:name)&.!=(best[:name])
    end

    # The figures of the baseline and the best, with the headings first.
    def comparison
      rows = FIGURES.filter_map do |key, label|
        [label, *[baseline, best].map { with_error(_1, key) }, change(best, key)] if best[key]
      end
      [["Measure", "As it is", "Tuned", "Change"], *rows]
    end

    def basis
      trials = "#{confirmed? ? "fresh " : ""}trial"
      "From #{Format.plural(best[:runs], trials)} of #{Format.plural(best[:requests], "request")} on " \
        "#{Format.plural(@fields[:connections], "connection")}, between trials of the server as it is. #{KEY}"
    end

    # The lines for each file.
    def pastes
      config = @fields[:puma] ? "config/puma.rb" : "the server's config, where before_fork must run only once"
      { "the Dockerfile" => best[:dockerfile], "the top of config/boot.rb" => [*best[:boot_code]],
        config => best[:code].to_s.lines(chomp: true) }.select { _2.any? }
    end

    def ranking_title = "#{Format.plural(trials.size, "setting")} tried in #{Format.count(@fields[:seconds].round)} s"

    # Those that gave right responses, with the headings first.
    def ranking
      rows = trials.reject { _1[:out] }.map do |trial|
        [trial[:name], trial[:runs].to_s, with_error(trial, :pss_bytes),
         *[:pss_bytes, *COMPARED].map { trial[:name] == baseline[:name] ? "" : change(trial, _1) }]
      end
      [["Setting", "Trials", "PSS", "Change", *FIGURES.values_at(*COMPARED)], *rows]
    end

    def warnings = [*rising, *@fields[:limitations]]

    def remarks
      unreached = @fields[:no_time_for]
      [*dearer, *trials.select { _1[:out] }.map { "Ruled out: #{_1[:name]}, because #{_1[:out]}." },
       *("Not tried, for want of time: #{unreached.join("; ")}." if unreached.any?),
       *@fields[:not_tried].map { "Not tried: #{_1}" }]
    end

    def to_text
      table = ranking.map { |name, *cells| ["", *cells, name] }
      Layout.text([headline, *winner], *(answer if gain?), warnings,
                  ([ranking_title, *Table.columns(table, right: [*1..6])] if table.size > 1), remarks)
    end

    private

    def dearer
      trial = trials.find { _1[:name] == @fields[:smaller_for_more_cpu] } or return
      lines = trial[:dockerfile] - best[:dockerfile]
      "Smaller still, but not recommended because it seems to cost CPU time: #{trial[:name]}." \
        "#{" Its Dockerfile also has #{lines.join("; ")}" if lines.any?}"
    end

    def saving
      before, after = [baseline, best].map { _1[:pss_bytes] }
      cpu = best[:changes][:cpu_seconds]
      cost = ", for #{Format.percent(cpu[:share], 1)} more CPU time" if cpu && cpu[:certain] && cpu[:share].positive?
      "#{Format.percent(before - after, before)} less memory#{cost}: #{Format.bytes(before)} → #{Format.bytes(after)}"
    end

    def answer
      [Table.columns(comparison.map { ["", *_1] }, right: [2, 3, 4]), basis,
       *pastes.map { |file, lines| ["# For #{file}", *lines] }]
    end

    def rising
      shares = { "as it is" => baseline, "when tuned" => (best if gain?) }.select { |_, it| it&.[](:levelled) == false }
      return if shares.empty?

      rises = shares.map { |words, it| "#{Format.percent(it[:rise], 1)} #{words}" }.join(", and ")
      "Memory had not levelled off: in a trial's last quarter it still rose by #{rises}. A short run can rank " \
        "allocators wrongly, so run this again with a longer --within before you rely on it."
    end

    def with_error(trial, key)
      [trial[key], trial[:"#{key}_error"]].compact.map { amount(_1, key) }.join(" ± ")
    end

    def amount(value, key)
      return Format.bytes(value) if key == :pss_bytes
      return "#{Format.count(value.round)} ms" if key.end_with?("ms")

      format(value < 1 ? "%.2f s" : "%.1f s", value)
    end

    def change(trial, key)
      change = trial[:changes][key] or return "-"
      text = format("%+.0f%%", change[:share] * 100).sub(/\A[+-]0%/, "0%")
      change[:certain] ? text : "(#{text})"
    end
  end
end
