//! The blocks that were freed while their hook could not work. Whoever next has the watches' lock takes them out.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

static ADDRESSES: [AtomicUsize; 1024] = [const { AtomicUsize::new(0) }; 1024];
static HAS_ANY: AtomicBool = AtomicBool::new(false);

/// If there is no room, the block is forgotten when its address is next given out.
pub fn push(address: usize) {
    let is_placed = |place: &AtomicUsize| match place.load(SeqCst) {
        0 => place.compare_exchange(0, address, SeqCst, SeqCst).is_ok(),
        other => other == address,
    };
    if ADDRESSES.iter().any(is_placed) {
        HAS_ANY.store(true, SeqCst);
    }
}

pub fn drain(each: impl FnMut(usize)) {
    if HAS_ANY.load(SeqCst) && HAS_ANY.swap(false, SeqCst) {
        ADDRESSES.iter().filter(|place| place.load(SeqCst) != 0).map(|place| place.swap(0, SeqCst)).for_each(each);
    }
}
