# frozen_string_literal: true

module HeapScope
  # Adds what pins old classes to a leak hunt's ReportBuilder. A pin where copies pile up is a holder, and
  # any other is a note. A growing holder that is only a pin's old code is the same leak, so the pin takes its place.
  class OldCode
    # Every reload changes what is in it, so its own growth says nothing.
    CALL_CACHE = /\A<VM global call cache>/
    IGNORED = "It keeps old code, and matches ignore_patterns."

    # The Config for the hunt itself.
    def self.leave_to_pins(config) = config.dup.tap { |copy| copy.ignore_patterns += [CALL_CACHE] }

    def initialize(generations, config)
      @generations = generations
      @program = Program.new(config, here: true)
    end

    def add_to(report)
      attributes = report.attributes
      grown = attributes[:holders] + attributes[:set_aside]
      answer = @generations.pins(grown.map(&:path))
      replaced = answer[:pins].flat_map { |pin| grown.values_at(*pin[:explains]) }
      remove(attributes, replaced + grown.select { |holder| CALL_CACHE.match?(holder.path) })
      answer[:pins].each { |pin| add_pin(attributes, pin) }
      report.summarize(reloads: answer[:summary]).doubt(answer[:doubt])
    end

    private

    def remove(attributes, holders)
      %i[holders set_aside].each { |list| attributes[list] -= holders }
      attributes[:findings] = attributes[:findings].reject { |finding| holders.include?(finding.holder) }
      attributes[:allocation_sites] -= holders.flat_map(&:allocation_sites)
    end

    def add_pin(attributes, pin)
      return attributes[:set_aside] += [Holder.new(**pin, reason: IGNORED)] if @program.ignores?(pin[:path])

      sites = SiteRows.new.for_people(pin[:allocation_sites])
      definition = @program.definition_of(pin[:path]) if sites.empty?
      holder = Holder.new(**pin, allocation_sites: sites, entry_site: sites.dig(0, :site) || definition)
      attributes[:findings] += [finding(pin[:finding], holder, definition)]
    end

    def finding(row, holder, definition)
      fact = row[:facts].first
      if row[:severity] == "low"
        Finding.new(**row, facts: [[fact, *holder[:entry_site]].join(", see ")])
      else
        Finding.new(**row, facts: [fact, *("the holder's constant is defined at #{definition}" if definition)], holder:)
      end
    end
  end
end
