//! Follows the PSS of the cluster that a process belongs to, cheaply enough for each of its workers to do so.
//!
//! To tell PSS, the kernel visits every page. So that is asked seldom. In between, each page that a member has gained
//! or lost is taken to be its own, and only the copies of pages that were shared go unseen.

use super::Proc;
use std::time::Instant;

/// The wait after a survey is this many times what it took, and no wait is shorter than these seconds.
const REST_FACTOR: f64 = 500.0;
const LEAST_SECONDS: f64 = 0.4;
/// The wait between two estimates for each member, whose RSS takes a thousandth of that to read.
const SECONDS_A_MEMBER: f64 = 0.05;
/// A change of the process's own RSS by this much does not wait.
const HURRY_BYTES: u64 = 4 << 20;

/// A member, as the last survey found it.
struct Known {
    pid: u32,
    anonymous: u64,
    private: u64,
}

pub struct Cluster {
    proc: Proc,
    pid: u32,
    members: Vec<Known>,
    surveyed: u64,
    survey_at: f64,
    /// The age and the RSS at which `estimate` was made.
    estimated: (f64, u64),
    estimate: Option<u64>,
}

impl Cluster {
    /// A child that ends at once makes no survey.
    pub fn new(proc: Proc, pid: u32) -> Self {
        Self {
            proc,
            pid,
            members: Vec::new(),
            surveyed: 0,
            survey_at: LEAST_SECONDS,
            estimated: (0.0, 0),
            estimate: None,
        }
    }

    /// Takes the process's age and RSS. `None` for one that is alone, and where the system does not tell.
    /// A survey ends at the next member once `is_over`, because the app may be waiting for this thread.
    pub fn pss(&mut self, age: f64, rss: u64, is_over: impl Fn() -> bool) -> Option<u64> {
        let pause = LEAST_SECONDS.max(self.members.len() as f64 * SECONDS_A_MEMBER);
        if age >= self.survey_at {
            let started = Instant::now();
            self.survey(is_over);
            // The other workers of a young process may still be starting.
            let rest = (started.elapsed().as_secs_f64() * REST_FACTOR).max(LEAST_SECONDS).min(age);
            self.survey_at = age + rest;
        } else if age - self.estimated.0 < pause && rss.abs_diff(self.estimated.1) < HURRY_BYTES {
            return self.estimate;
        }
        let change = |known: &Known| match self.proc.anonymous_bytes(known.pid) {
            Some(now) => now as i64 - known.anonymous as i64,
            None => -(known.private as i64),
        };
        let total = || self.surveyed.saturating_add_signed(self.members.iter().map(change).sum());
        (self.estimate, self.estimated) = ((!self.members.is_empty()).then(total), (age, rss));
        self.estimate
    }

    fn survey(&mut self, is_over: impl Fn() -> bool) {
        let master = self.proc.master_of(self.pid);
        let is_alone = master == self.pid && self.proc.descendants(master).is_empty();
        let mut family = Vec::new();
        if !is_alone {
            family.extend(self.proc.members(master).take_while(|_| !is_over()));
        }
        if is_over()
            || family.iter().filter(|it| !it.copy).count() < 2
            || family.iter().any(|it| it.forked && !it.exact)
        {
            family.clear();
        }
        self.surveyed = family.iter().map(|it| it.pss_bytes).sum();
        let known = family.iter().map(|it| {
            let anonymous = self.proc.anonymous_bytes(it.pid).unwrap_or(0);
            Known { pid: it.pid, anonymous, private: it.private_bytes }
        });
        self.members = known.collect();
    }
}

#[cfg(test)]
mod tests {
    use super::super::family::tests::Fake;
    use super::*;

    #[test]
    fn between_surveys_it_follows_what_each_member_gains_and_one_that_ends() {
        let fake = Fake::new();
        [(5, 1), (6, 5), (7, 5)].into_iter().for_each(|(pid, parent)| fake.add(pid, 'S', parent, 700));
        let mut cluster = Cluster::new(Proc(fake.0.0.clone()), 6);
        assert_eq!(cluster.pss(1.0, 0, || false), Some(210 << 10));
        cluster.survey_at = 60.0;
        fake.write(7, "status", "RssAnon:\t  590 kB\n");
        assert_eq!(
            [cluster.pss(1.1, 0, || false), cluster.pss(1.2, HURRY_BYTES, || false)],
            [Some(210 << 10), Some(710 << 10)]
        );
        fake.remove(7, "status");
        assert_eq!(cluster.pss(2.0, HURRY_BYTES, || false), Some(170 << 10));
    }

    #[test]
    fn a_survey_that_was_cut_short_gives_no_part_for_the_whole() {
        let fake = Fake::new();
        [(5, 1), (6, 5), (7, 5)].into_iter().for_each(|(pid, parent)| fake.add(pid, 'S', parent, 700));
        let asked = std::cell::Cell::new(0);
        assert_eq!(Cluster::new(Proc(fake.0.0.clone()), 6).pss(1.0, 0, || asked.replace(asked.get() + 1) >= 2), None);
    }

    #[test]
    fn a_process_that_is_alone_has_none() {
        let fake = Fake::new();
        fake.add(5, 'S', 1, 700);
        assert_eq!(Cluster::new(Proc(fake.0.0.clone()), 5).pss(1.0, 0, || false), None);
    }
}
