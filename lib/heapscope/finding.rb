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
      @title = title&.to_s || Diagnostics::CODES.dig(@code, :title) || @code
      @facts = Array(facts).map(&:to_s)
      @derived = Array(derived).map(&:to_s)
      @hypothesis = hypothesis&.to_s
      @suspected_cause = suspected_cause&.to_s
      @evidence = evidence.is_a?(Hash) ? [evidence] : Array(evidence)
      @suggestions = Array(suggestions).map(&:to_s)
      @subject = subject&.to_s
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
  end
end
