//! Counts every object on the heap's pages, garbage included, by class.

use super::caps::{Caps, Meter};
use super::classes::{Classes, real_bytes};
use super::object::Object;
use super::pages::Page;
use super::pause::Pause;
use super::ractors::require_single_ractor;
use super::weigh::Scales;
use crate::vm::process::memory::Gauge;
use heapscope_core::heap::{Class, ClassTotal};
use heapscope_core::native::Memory;
use heapscope_core::{Error, Result, TryPush};
use magnus::Ruby;
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Census {
    /// In order of name. heapscope's own objects and the plain data under them are left out.
    pub classes: Vec<ClassTotal>,
    pub memory: Option<Memory>,
    /// Why it has only the classes' totals so far, if it reached a cap.
    pub capped: Option<String>,
}

pub fn census(ruby: &Ruby, caps: Caps, with_memory: bool) -> std::result::Result<Census, magnus::Error> {
    crate::vm::base::modular_gc::require_default_gc(ruby)?;
    let _headroom = crate::vm::base::headroom::secure(ruby)?;
    crate::vm::process::memory::jit_records::find(ruby)?;
    require_single_ractor(ruby)?;
    let pause = Pause::begin(ruby);
    let reading = with_memory.then(|| Gauge::read(ruby)).flatten().map(Gauge::with_allocator);
    pause.run(ruby, || {
        let mut tally = Tally { classes: Classes::new(), totals: Vec::new(), scales: Scales::default() };
        let capped = match tally.count(&pause, caps.start()) {
            Err(cap @ Error::Capped(_)) => Some(cap.to_string()),
            own => tally.discount_data_under(own?).map(|()| None)?,
        };
        let measures = reading.filter(|_| capped.is_none()).map(|reading| tally.scales.measures(&pause, reading));
        Ok(Census { memory: measures.transpose()?.map(|it| it.split()), classes: tally.finish()?, capped })
    })
}

struct Tally {
    classes: Classes,
    /// The count and bytes for each of the classes' entries.
    totals: Vec<(u64, u64)>,
    scales: Scales,
}

impl Tally {
    /// Returns heapscope's own objects, which it does not count.
    fn count(&mut self, pause: &Pause, mut meter: Option<Meter>) -> Result<Vec<Object>> {
        let mut own = Vec::new();
        for page in Page::all(pause)? {
            for object in page.slots().flatten() {
                meter.as_mut().map_or(Ok(()), Meter::admit)?;
                let index = self.classes.index_of(object)?;
                if index == self.totals.len() {
                    self.totals.try_push((0, 0))?;
                }
                self.scales.count(object, page.stride);
                let (entry, bytes) = (&self.classes.entries[index], self.scales.weigh(object));
                if entry.own {
                    own.try_push(object)?;
                } else {
                    let total = &mut self.totals[index];
                    *total = (total.0 + 1, total.1 + real_bytes(object, bytes, entry.class.kind));
                }
            }
        }
        Ok(own)
    }

    fn discount_data_under(&mut self, mut pending: Vec<Object>) -> Result<()> {
        let (mut seen, mut references) = (FxHashSet::default(), Vec::new());
        while let Some(holder) = pending.pop() {
            holder.references(&mut references)?;
            for object in references.drain(..).filter(|&object| is_plain_data(object)) {
                seen.try_reserve(1)?;
                if seen.insert(object) {
                    let total = &mut self.totals[self.classes.index_of(object)?];
                    *total = (total.0 - 1, total.1.saturating_sub(object.bytes()));
                    pending.try_push(object)?;
                }
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<ClassTotal>> {
        let mut merged = FxHashMap::<Class, (u64, u64)>::default();
        merged.try_reserve(self.totals.len())?;
        for (entry, (count, bytes)) in
            self.classes.entries.into_iter().zip(self.totals).filter(|(_, total)| total.0 > 0)
        {
            let total = merged.entry(entry.class).or_default();
            *total = (total.0 + count, total.1 + bytes);
        }
        let mut totals = Vec::new();
        totals.try_reserve_exact(merged.len())?;
        totals.extend(merged.into_iter().map(|(class, (count, bytes))| ClassTotal { class, count, bytes }));
        totals.sort_unstable_by(|a, b| (&a.class.name, a.class.kind as u8).cmp(&(&b.class.name, b.class.kind as u8)));
        Ok(totals)
    }
}

/// What a snapshot or report is made of. An interned String is not, because the whole process shares it.
fn is_plain_data(object: Object) -> bool {
    // SAFETY: the VM sets these once, as it boots.
    let plain =
        unsafe { [rb_sys::rb_cArray, rb_sys::rb_cHash, rb_sys::rb_cString, rb_sys::rb_cFloat, rb_sys::rb_cTime] };
    match object.ty() {
        RUBY_T_STRING if object.has_flag(rb_sys::ruby_rstring_flags::RSTRING_FSTR as VALUE) => false,
        RUBY_T_STRING | RUBY_T_ARRAY if object.class_value() == 0 => true,
        RUBY_T_IMEMO => object.imemo_name() == Some(c"fields"),
        _ => plain.contains(&object.class_value()),
    }
}
