# frozen_string_literal: true

module HeapScope
  # Puts together the Report of any kind of run. A run is inconclusive only by a doubt, which says why.
  class ReportBuilder
    # The Report's keywords so far.
    attr_reader :attributes

    def initialize(**attributes)
      @attributes = { summary: {}, limitations: [], inconclusive: false, **attributes }
    end

    # Adds sentences that leave the verdict as it is. Any may be nil.
    def note(*sentences) = add(limitations: attributes[:limitations] | sentences.flatten.compact)

    # Adds sentences that keep the run from being healthy. Any may be nil.
    def doubt(*sentences) = sentences.flatten.any? ? note(sentences).add(inconclusive: true) : self

    def summarize(**figures) = add(summary: attributes[:summary].merge(figures.compact))
    def add(**more) = tap { attributes.merge!(more) }
    def build(metadata) = Report.new(**attributes, metadata:)
  end
  private_constant :ReportBuilder
end
