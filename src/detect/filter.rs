//! Decides which holders are set aside, and checks each exemption that needs it.

use super::{Counts, Evidence, Program, Settings, bounds, variable};
use crate::aside::{self, Exemption, Until};
use crate::growth::series::rise;
use crate::growth::{Holder, Rule, Standing};
use crate::heap::Class;

/// A few thousand templates, at about 2 KB each. Such a cache is a nest of tables, so its entries cannot be counted.
const MAX_NAMED_BYTES: u64 = 8 << 20;

pub(crate) struct Filter<'a> {
    pub rule: Rule<'a>,
    pub settings: &'a Settings,
    pub program: &'a dyn Program,
}

impl<'a> Filter<'a> {
    pub fn apply(self, mut counts: Counts, mut holders: Option<Vec<Holder>>) -> Evidence<'a> {
        let (mut set_aside, mut unsure) = (Vec::new(), Vec::new());
        if let Some(kept) = &mut holders {
            for mut holder in std::mem::take(kept) {
                (holder.reason, holder.rank) = (self.exemption(&holder, counts.collected), kept.len());
                self.drop_own_lines(&mut holder);
                self.read_bound(&mut holder);
                if holder.reason.is_none() && self.rule.has_trend() && !self.rule.is_open() {
                    variable::read(&mut holder, self.program);
                }
                match holder.reason {
                    None => kept.push(holder),
                    Some(reason) if reason.is_doubt() => unsure.push(holder),
                    Some(_) => set_aside.push(holder),
                }
            }
        }
        let mut ignored = (0, 0);
        counts.classes.retain(|class| {
            let is_ignored = self.program.ignores(&class.name) || self.program.is_noise(&class.name);
            if is_ignored {
                ignored = (ignored.0 + rise(&class.counts), ignored.1 + rise(&class.bytes));
            }
            !is_ignored
        });
        let Self { rule, settings, program } = self;
        Evidence { rule, settings, program, counts, ignored, holders, set_aside, unsure }
    }

    fn exemption(&self, holder: &Holder, collected: bool) -> Option<&'static Exemption> {
        let declared = holder.declared.filter(|exemption| self.holds(exemption, holder));
        let unsure = holder.reason.filter(|reason| reason.is_doubt());
        let class = holder.traits.growing_classes.first().map(|class| class.name.as_str());
        let names = || [holder.path.as_str(), holder.heaviest_path.as_str()].into_iter().chain(class);
        let may_be_noise = |name: &str| !self.rule.has_trend() || unsure.is_some() || Class::names_own(name);
        let is_ignored = |name| self.program.ignores(name) || (may_be_noise(name) && self.program.is_noise(name));
        declared
            .or(holder.reason.filter(|_| unsure.is_none()))
            .or_else(|| names().any(is_ignored).then_some(&aside::IGNORED))
            .or_else(|| names().filter(|_| self.settings.in_flight).find_map(aside::in_flight))
            .or(aside::executing(&holder.path).filter(|_| unsure == Some(&aside::TOO_SMALL)))
            .or(aside::each_reload(&holder.path).filter(|_| self.settings.reloading))
            .or((holder.traits.needs_gc && !collected).then_some(&aside::UNCOLLECTED))
            .or(unsure)
    }

    /// Judging a run adds a little to the VM's own tables.
    fn drop_own_lines(&self, holder: &mut Holder) {
        if holder.traits.is_rubys {
            let is_own = |site: &String| self.program.is_own(site);
            holder.allocation_sites.retain(|share| !is_own(share.allocated_in.as_ref().unwrap_or(&share.site)));
            holder.entry_site.take_if(|site| is_own(site));
        }
    }

    /// No trend can tell a leak from a cache that has not evicted yet, so the code's own bound has the last word.
    fn read_bound(&self, holder: &mut Holder) {
        let is_open = holder.reason.is_none_or(|reason| reason.is_doubt());
        let has_rested = [Some(&aside::SLOWING), Some(&aside::FIXED_SLOTS)].contains(&holder.reason);
        if self.rule.is_open() || !self.rule.has_trend() || !(is_open || has_rested) {
            return;
        }
        let seconds = self.settings.seconds.filter(|_| is_open && holder.series.is_sorted());
        holder.bound =
            bounds::of(holder, seconds, self.program).filter(|it| is_open || it.standing == Standing::Within);
        holder.reason = match holder.bound.as_ref().map(|bound| bound.standing) {
            Some(Standing::Within) if is_open => Some(&aside::FILLING),
            Some(Standing::Unproven) => Some(&aside::UNSURE),
            _ => holder.reason,
        };
    }

    fn holds(&self, exemption: &Exemption, holder: &Holder) -> bool {
        match &exemption.until {
            Some(_) if !self.rule.has_trend() => true,
            Some(Until::Committed) => self.program.is_in_fixture(),
            // A run that can go on sees whether it stops.
            Some(Until::Full) => !self.rule.is_open() && holder.retained_bytes <= MAX_NAMED_BYTES,
            None => true,
        }
    }
}
