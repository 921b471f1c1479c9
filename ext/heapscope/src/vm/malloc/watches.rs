//! The process's watches of `malloc`, under one lock, and the hints that let most calls pass without it.

use super::gate;
use super::stack::{self, Code, Reach, Stack, Wait};
use super::watch::{Purpose, Watch};
use heapscope_core::native::{Caller, Stride};
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

const NEVER: usize = usize::MAX;

static WATCHES: Mutex<Option<Watches>> = Mutex::new(None);
/// Watches are numbered across forks, so that none of the parent's passes for the child's.
static SERIAL: AtomicU64 = AtomicU64::new(1);
static IS_ON: AtomicBool = AtomicBool::new(false);
static WANTS_STACKS: AtomicBool = AtomicBool::new(false);
static HAS_BLOCKED_WAITING: AtomicBool = AtomicBool::new(false);
/// The bytes until the next sample for the watches of all threads. Threads may overwrite each other's updates, which
/// only delays a sample.
static COUNTDOWN: AtomicUsize = AtomicUsize::new(NEVER);

/// How many sampled blocks have each hash, so that most calls of `free` take no lock.
static FILTER: [AtomicU16; 1 << FILTER_BITS] = [const { AtomicU16::new(0) }; 1 << FILTER_BITS];
const FILTER_BITS: u32 = 15;

#[inline(always)]
pub fn filter(address: usize) -> &'static AtomicU16 {
    &FILTER[address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - FILTER_BITS)]
}

#[inline(always)]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Ends every watch, for a forked child or when the lock is lost. The next to begin clears them away.
pub fn turn_off() {
    IS_ON.store(false, Relaxed);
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
        gate::pass(|| {
            // The unwinder takes the loader's lock, whose holder may be waiting for ours.
            let stack = WANTS_STACKS.load(Relaxed).then(stack::read);
            Watches::with(|watches| watches.add(address, size, stack.as_ref()))
        });
    }
    if COUNTDOWN.load(Relaxed) < NEVER {
        // If a sample has this address, its `free` went past the import tables.
        forget(address);
        if is_due(&COUNTDOWN, size) {
            sample(address, size);
        }
    }
}

#[inline(always)]
pub fn forget(address: usize) {
    #[cold]
    #[inline(never)]
    fn remove(address: usize) {
        gate::pass(|| Watches::with(|watches| watches.list.iter_mut().for_each(|watch| watch.remove(address))));
    }
    if address != 0 && filter(address).load(Relaxed) != 0 {
        remove(address);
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
        let (mut slot, id) = (lock()?, SERIAL.fetch_add(1, Relaxed));
        let random = fastrand::Rng::with_seed(id);
        let watches = slot.get_or_insert_with(|| Self { list: Vec::new(), code: Code::default(), random });
        if !is_on() {
            watches.list.clear();
        }
        let stride = Stride::new(gap, &mut watches.random);
        watches.list.push(Watch::new(id, purpose(id)?, stride, library_prefixes));
        watches.hint();
        Some(id)
    }

    pub fn end(id: u64) {
        Self::with(|watches| {
            watches.list.retain(|watch| watch.id != id);
            watches.hint();
        });
    }

    /// `None` unless some watch is on. If the lock cannot be had, they are all over.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let Some(mut slot) = is_on().then(lock)? else {
            turn_off();
            return None;
        };
        slot.as_mut().map(work)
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
        WANTS_STACKS.store(self.list.iter().any(|watch| matches!(watch.purpose, Purpose::Hunt)), Relaxed);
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
        Some(())
    }

    /// `stack` is the calling thread's, now.
    fn add(&mut self, address: usize, size: usize, stack: Option<&Stack>) {
        let Some(gap) = self.shared_gap() else { return COUNTDOWN.store(NEVER, Relaxed) };
        let shared = weigh(&COUNTDOWN, gap, size, &mut self.random);
        let (caller, reach) = stack.map_or_else(|| (Caller::default(), Reach::here()), |stack| self.code.caller(stack));
        for watch in self.list.iter_mut().filter(|watch| watch.sees_all_threads()) {
            let size = if watch.stride.gap > gap { watch.stride.pass(shared, &mut self.random) } else { shared };
            watch.add(Sampled { address, size, new: size }, caller, reach);
            HAS_BLOCKED_WAITING.fetch_or(watch.has_blocked_waiting(), Relaxed);
        }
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

    /// The densest that any watch of all threads wants. The others take a part of its samples.
    fn shared_gap(&self) -> Option<usize> {
        self.list.iter().filter(|watch| watch.sees_all_threads()).map(|watch| watch.stride.gap).min()
    }
}

/// A block, or the bytes that it stands for.
#[derive(Clone, Copy)]
pub struct Sampled {
    pub address: usize,
    pub size: usize,
    /// The part that was not in use already, before a `realloc`.
    pub new: usize,
}

fn weigh(countdown: &AtomicUsize, gap: usize, size: usize, random: &mut fastrand::Rng) -> usize {
    let mut stride = Stride { gap, left: countdown.load(Relaxed) };
    let weight = stride.pass(size, random);
    countdown.store(stride.left, Relaxed);
    weight
}

fn lock() -> Option<MutexGuard<'static, Option<Watches>>> {
    gate::wait_for(|| WATCHES.try_lock().ok())
}
