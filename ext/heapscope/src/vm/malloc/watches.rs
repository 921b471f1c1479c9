//! The process's watches of `malloc`, under one lock, and the hints that let most calls pass without it.

use super::bounded_wait::{self, BoundedWait};
use super::calls::Moment;
use super::filter::filter;
use super::gate::{self, Seat};
use super::loaded::Library;
use super::missed_frees;
use super::peak_state::{LIBRARY_SAMPLES, WANTS_JOB};
use super::stack::{self, Code, Reach, Stack, Wait};
use super::tally_slots::{Slot, own_slot};
use super::thread::this_thread;
use super::watch::{Purpose, Sampled, Watch};
use crate::vm::process::copy;
use crate::vm::process::memory::jit_records;
use heapscope_core::Stride;
use heapscope_core::native::Caller;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const NEVER: usize = usize::MAX;

static WATCHES: Mutex<Option<Watches>> = Mutex::new(None);
static LOCK_WAIT: BoundedWait = BoundedWait::new();
/// Watches are numbered across forks, so that none of the parent's passes for the child's.
static SERIAL: AtomicU64 = AtomicU64::new(1);
static IS_ON: AtomicBool = AtomicBool::new(false);
static HAS_BLOCKED_WAITING: AtomicBool = AtomicBool::new(false);
/// The bytes until the next sample for the watches of all threads. Threads may overwrite each other's updates, which
/// only delays a sample.
static COUNTDOWN: AtomicUsize = AtomicUsize::new(NEVER);

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Ends every watch, for a forked child or when the lock is lost. The next to begin clears them away.
fn turn_off() {
    IS_ON.store(false, Relaxed);
}

/// Ends every watch in each forked child, and in each copy that heapscope makes. False if forks cannot be watched.
pub fn end_in_children() -> bool {
    copy::call_in_each_copy(turn_off_in_child);
    gate::watch_forks(turn_off_in_child)
}

/// Makes the hooks only pass calls on. It only stores to atomics.
extern "C" fn turn_off_in_child() {
    turn_off();
    // If the lock is held, its thread is not in the child, so there is no use in waiting.
    LOCK_WAIT.exhaust();
    gate::reset_in_child();
}

/// Gives the running line to the blocks that wait for the postponed job.
///
/// # Safety
/// The calling thread holds the GVL, and is outside the GC.
pub unsafe fn read_lines() {
    // SAFETY: the caller's promise.
    let work = |watches: &mut Watches| unsafe {
        watches.place_waiting(Wait::Job(this_thread()));
        watches.settle_calls(Moment::Job);
    };
    gate::pass(|seat| Watches::in_hook(seat, work));
}

/// Whether some block waits for a [`Wait::Return`].
#[inline(always)]
pub fn has_blocked_waiting() -> bool {
    HAS_BLOCKED_WAITING.load(Relaxed)
}

/// Takes a block's size off a countdown. True if it does not fit, and is to be sampled.
#[inline(always)]
pub fn is_due(countdown: &AtomicUsize, size: usize) -> bool {
    countdown.load(Relaxed).checked_sub(size).map(|left| countdown.store(left, Relaxed)).is_none()
}

#[inline(always)]
pub fn allocated(address: usize, size: usize) {
    #[cold]
    #[inline(never)]
    fn sample(address: usize, size: usize) {
        with_stack(|watches, stack| watches.add(address, size, stack));
    }
    // It is read once. A late store of what is left of `NEVER` would keep the next watch from taking any sample.
    let left = COUNTDOWN.load(Relaxed);
    if left < NEVER {
        let is_due = left.checked_sub(size).map(|left| COUNTDOWN.store(left, Relaxed)).is_none();
        // If a sample has this address, its `free` went past the import tables.
        forget(address);
        if is_due {
            sample(address, size);
        }
    }
}

/// Counts a block for the calling thread's request, if it has one. `reused` is the bytes that the block had before.
#[inline(always)]
pub fn allocated_for_request(address: usize, size: usize, reused: usize) {
    #[cold]
    #[inline(never)]
    fn sample(slot: &Slot, block: Sampled) {
        with_stack(|all, stack| {
            _ = match stack.is_jits {
                true => all.take_back(slot, block),
                false => all.add_to(slot.id.load(Relaxed), &slot.countdown, block, all.code.reach(stack)),
            }
        });
    }
    if let Some(slot) = own_slot() {
        let new = size.saturating_sub(reused);
        slot.bytes.store(slot.bytes.load(Relaxed).wrapping_add(new as u64), Relaxed);
        if is_due(&slot.countdown, size) {
            sample(slot, Sampled { address, size, new });
        }
    }
}

/// Does a hook's work, with the stack of its caller.
#[inline(always)]
fn with_stack(work: impl FnOnce(&mut Watches, &Stack)) {
    gate::pass(|seat| {
        // The unwinder takes the loader's lock, whose holder may be waiting for ours.
        let stack = stack::read();
        Watches::in_hook(seat, |watches| work(watches, &stack))
    });
}

#[inline(always)]
pub fn forget(address: usize) {
    #[cold]
    #[inline(never)]
    fn remove(address: usize) {
        if gate::pass(|seat| Watches::in_hook(seat, |watches| watches.remove(address))).is_none() {
            missed_frees::push(address);
        } else if WANTS_JOB.load(Relaxed) {
            with_stack(|watches, stack| ask_for_job(watches.code.reach_by_job(stack)));
        }
    }
    if address != 0 && filter(address).load(Relaxed) != 0 {
        remove(address);
    }
}

/// Asks for the job that a peak wants, if this thread may.
fn ask_for_job(reach: Reach) {
    // SAFETY: these two say that the GVL is held.
    if WANTS_JOB.load(Relaxed) && matches!(reach, Reach::Now | Reach::Job) && unsafe { stack::ask_for_job() } {
        WANTS_JOB.store(false, Relaxed);
    }
}

pub struct Watches {
    list: Vec<Watch>,
    pub code: Code,
    random: fastrand::Rng,
}

impl Watches {
    /// Gives the new watch's id, or `None` if the lock was lost or `purpose` gave none.
    pub fn begin(
        library_prefixes: Vec<String>,
        gap: usize,
        purpose: impl FnOnce(u64) -> Option<Purpose>,
    ) -> Option<u64> {
        Self::even_if_off(|watches| {
            let id = SERIAL.fetch_add(1, Relaxed);
            if !is_on() {
                watches.list.clear();
                jit_records::take_change();
            }
            let stride = Stride::new(gap, &mut watches.random);
            watches.list.push(Watch::new(id, purpose(id)?, stride, library_prefixes));
            watches.hint();
            Some(id)
        })?
    }

    pub fn learn(libraries: &[Library]) {
        Self::even_if_off(|watches| watches.code.learn(libraries));
    }

    pub fn end(id: u64) {
        Self::with(|watches| {
            watches.list.retain(|watch| watch.id != id);
            watches.hint();
        });
    }

    /// `None` unless some watch is on.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        is_on().then(|| Self::even_if_off(work))?
    }

    /// `None` unless some watch is on, and the lock can be had soon.
    pub fn in_hook<T>(seat: &Seat, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        is_on().then(|| Self::locked(seat, bounded_wait::IN_HOOK, work))?
    }

    /// If the lock cannot be had, all watches are over.
    fn even_if_off<T>(work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let outcome = Seat::take().and_then(|seat| Self::locked(&seat, bounded_wait::FOR_WATCH, work));
        if outcome.is_none() {
            turn_off();
        }
        outcome
    }

    /// The seat shows that this thread does not hold the lock already.
    fn locked<T>(_: &Seat, limit: Duration, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let mut slot = LOCK_WAIT.wait(limit, || WATCHES.try_lock().ok())?;
        let watches = slot.get_or_insert_with(|| Self {
            list: Vec::new(),
            code: Code::default(),
            random: fastrand::Rng::with_seed(SERIAL.load(Relaxed)),
        });
        missed_frees::drain(|address| watches.remove(address));
        Some(work(watches))
    }

    fn remove(&mut self, address: usize) {
        self.list.iter_mut().for_each(|watch| watch.remove(address));
    }

    pub fn ids(&self, wanted: impl Fn(&Watch) -> bool) -> Vec<u64> {
        self.list.iter().filter(|watch| wanted(watch)).map(|watch| watch.id).collect()
    }

    pub fn find(&mut self, id: u64) -> Option<&mut Watch> {
        self.list.iter_mut().find(|watch| watch.id == id)
    }

    /// Call it after a change to the list, or to a gap.
    pub fn hint(&mut self) {
        match self.shared_gap() {
            Some(gap) if COUNTDOWN.load(Relaxed) / 2 <= gap => {}
            gap => COUNTDOWN.store(gap.map_or(NEVER, |gap| Stride::new(gap, &mut self.random).left), Relaxed),
        }
        IS_ON.store(!self.list.is_empty(), Relaxed);
    }

    /// Samples a block for one watch, whose own `countdown` it has run out.
    pub fn add_to(&mut self, id: u64, countdown: &AtomicUsize, block: Sampled, reach: Reach) -> Option<()> {
        let watch = self.list.iter_mut().find(|watch| watch.id == id)?;
        let weight = weigh(countdown, watch.stride.gap, block.size, &mut self.random);
        watch.add(
            Sampled { size: weight, new: (weight as f64 * block.new as f64 / block.size as f64) as usize, ..block },
            Caller::default(),
            reach,
        );
        HAS_BLOCKED_WAITING.fetch_or(watch.has_blocked_waiting(), Relaxed);
        ask_for_job(reach);
        Some(())
    }

    /// Takes the bytes that a sampled block stands for out of a request's count.
    fn take_back(&mut self, slot: &Slot, block: Sampled) -> Option<()> {
        let gap = self.find(slot.id.load(Relaxed))?.stride.gap;
        let weight = weigh(&slot.countdown, gap, block.size, &mut self.random);
        let bytes = (weight as f64 * block.new as f64 / block.size as f64) as u64;
        slot.bytes.store(slot.bytes.load(Relaxed).saturating_sub(bytes), Relaxed);
        Some(())
    }

    /// `stack` is the calling thread's, now.
    fn add(&mut self, address: usize, size: usize, stack: &Stack) {
        let Some(gap) = self.shared_gap() else { return COUNTDOWN.store(NEVER, Relaxed) };
        let shared = weigh(&COUNTDOWN, gap, size, &mut self.random);
        LIBRARY_SAMPLES.fetch_add(stack.has_library().into(), Relaxed);
        let is_hunting = self.list.iter().any(|watch| matches!(watch.purpose, Purpose::Hunt));
        let (caller, reach) =
            if is_hunting { self.code.caller(stack) } else { (Caller::default(), self.code.reach(stack)) };
        let trail = stack.trail(size);
        for watch in self.list.iter_mut().filter(|watch| watch.sees_all_threads()) {
            let size = if watch.stride.gap > gap { watch.stride.pass(shared, &mut self.random) } else { shared };
            let caller = watch.trails.as_mut().map_or(caller, |trails| trails.follow(caller, trail));
            watch.add(
                Sampled { address, size, new: size },
                caller,
                if caller.is_unread { Reach::Never } else { reach },
            );
            HAS_BLOCKED_WAITING.fetch_or(watch.has_blocked_waiting(), Relaxed);
        }
        ask_for_job(reach);
    }

    /// Gives this line to the blocks that wait for it.
    ///
    /// # Safety
    /// The calling thread holds the GVL, and is outside the GC.
    pub unsafe fn place_waiting(&mut self, reached: Wait) {
        // SAFETY: the caller's promise.
        self.list.iter_mut().for_each(|watch| unsafe { watch.place_waiting(reached) });
        HAS_BLOCKED_WAITING.store(self.list.iter().any(Watch::has_blocked_waiting), Relaxed);
    }

    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn settle_calls(&mut self, moment: Moment) {
        for Watch { calls, blocks, .. } in &mut self.list {
            // SAFETY: the caller's promise.
            calls.iter_mut().for_each(|calls| unsafe { calls.settle(blocks, moment) });
        }
    }

    /// The densest that any watch of all threads wants. The others take a part of its samples.
    fn shared_gap(&self) -> Option<usize> {
        self.list.iter().filter(|watch| watch.sees_all_threads()).map(|watch| watch.stride.gap).min()
    }
}

fn weigh(countdown: &AtomicUsize, gap: usize, size: usize, random: &mut fastrand::Rng) -> usize {
    let mut stride = Stride { gap, left: countdown.load(Relaxed) };
    let weight = stride.pass(size, random);
    countdown.store(stride.left, Relaxed);
    weight
}
