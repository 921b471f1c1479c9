# frozen_string_literal: true

module HeapScope
  # One thing that a run showed. What was observed, what follows from it and what is only suspected stay apart.
  class Finding
    include JsonOutput

    attr_reader :code, :severity, :title, :facts, :derived, :hypothesis, :suspected_cause, :evidence, :suggestions,
                :subject, :holder

    def initialize(code:, severity:, title: nil, facts: [], derived: [], hypothesis: nil, suspected_cause: nil,
                   evidence: [], suggestions: [], subject: nil, holder: nil)
      Arguments.reject!(:code, 'a code such as "HS001"', code) unless code in String | Symbol
      @code = code.to_s
      @severity = Arguments.choice!(:severity, severity, Findings::SEVERITY_WEIGHT.keys)
      @title = text(title) || Diagnostics::CODES.dig(@code, :title) || @code
      @facts = sentences(facts)
      @derived = sentences(derived)
      @hypothesis = text(hypothesis)
      @suspected_cause = text(suspected_cause)
      @evidence = evidence.is_a?(Hash) ? [evidence] : Array(evidence)
      @suggestions = sentences(suggestions)
      @subject = text(subject)
      @holder = holder && Arguments.instance!(:holder, holder, Holder)
    end

    def name = Diagnostics::CODES.dig(code, :name)
    def priority = Findings.priority_score(self)

    # The holder appears as its fingerprint, since several findings may share one.
    def to_h
      {
        code:, name:, severity: severity.name, title:, subject:, priority:, facts:, derived:, hypothesis:,
        suspected_cause:, evidence:, suggestions:, holder: holder&.fingerprint
      }.compact
    end

    private

    def text(value) = value&.to_s
    def sentences(list) = Array(list).map(&:to_s)
  end

  # Puts findings in order of importance.
  module Findings
    SEVERITY_WEIGHT = { high: 100, medium: 50, low: 10 }.freeze
    CODE_PRIORITY = Diagnostics::CODES.transform_values { |code| code[:priority] }.freeze

    def self.priority_score(finding)
      SEVERITY_WEIGHT.fetch(finding.severity) + CODE_PRIORITY.fetch(finding.code, 1)
    end

    # The best finding for each code and subject: by score, then code, then subject.
    def self.rank_and_dedupe(list)
      list.sort_by.with_index { |finding, index| [-priority_score(finding), finding.code, finding.subject.to_s, index] }
          .uniq { |finding| [finding.code, finding.subject] }
    end
  end

  # The codes for what grows outside Ruby's heap.
  module OutsideHeap
    NATIVE = "HS010"
    ALLOCATOR = "HS011"
    RESOURCE = "HS012"

    def self.finding?(finding) = [NATIVE, ALLOCATOR, RESOURCE].include?(finding.code)

    # The report's native leak that the finding is about, if any.
    def self.leak_of(finding, native_leaks)
      native_leaks.find { |leak| leak.to_s == finding.subject } if finding.code == NATIVE && !finding.holder
    end
  end
  private_constant :OutsideHeap
end
