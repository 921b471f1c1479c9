use super::Evidence;
use super::code::{Code, Severity};
use crate::growth::Holder;
use crate::words;
use serde::Serialize;

/// What was observed, what follows from it and what is only suspected stay apart.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub severity: Severity,
    pub subject: Option<String>,
    pub facts: Vec<String>,
    pub derived: Vec<String>,
    pub hypothesis: Option<String>,
    pub suggestions: Vec<String>,
    /// The rank of the holder behind it.
    pub holder: Option<usize>,
}

impl Finding {
    pub(super) fn new(code: &Code, fact: String, derived: String) -> Self {
        Self {
            code: code.id,
            severity: code.default_severity,
            subject: None,
            facts: vec![fact],
            derived: vec![derived],
            hypothesis: None,
            suggestions: Vec::new(),
            holder: None,
        }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    pub(super) fn held_by(self, holder: Option<&Holder>) -> Self {
        Self { holder: holder.map(|holder| holder.rank), ..self }
    }

    pub(super) fn advise(self, hypothesis: impl Into<String>, next: impl Into<String>) -> Self {
        Self { hypothesis: Some(hypothesis.into()), suggestions: vec![next.into()], ..self }
    }

    /// Adds the pattern that ignores its subject.
    pub(super) fn or_ignore(mut self, evidence: &Evidence) -> Self {
        let pattern = words::pattern(self.subject.as_deref().unwrap_or_default());
        self.suggestions.push(format!("If it is meant to grow, ignore it: {pattern}"));
        self.suggestions.push(format!("That pattern goes in {}.", evidence.settings.patterns_go));
        self
    }

    pub(super) fn unless_exact(self, evidence: &Evidence) -> Self {
        let doubt = match (evidence.is_exact(), evidence.settings.live) {
            (true, _) => return self,
            (false, true) => self.advise("This may be requests in flight, or a cache.", "Compare eight captures."),
            (false, false) => self.advise("No GC ran, so this may be garbage.", "Measure again with force_gc: true."),
        };
        Self { severity: Severity::Low, ..doubt }
    }
}
