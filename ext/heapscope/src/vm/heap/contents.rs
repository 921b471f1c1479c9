//! The two captures that look inside objects: at the text of Strings, and for Hashes whose keys the user asked for.

use super::capture::capture_then;
use super::object::Object;
use super::prepare::CaptureRequest;
use super::references::without_panic;
use crate::vm::base::errors::core_error;
use crate::vm::base::text::name_bytes;
use heapscope_core::TryPush;
use heapscope_core::growth::has_keys;
use heapscope_core::heap::{EqualStrings, Heap, Kind, NodeId, Text, held_by_c_code};
use magnus::rb_sys::{AsRawValue, FromRawValue};
use magnus::{Error, RArray, RHash, Ruby, Value};
use rb_sys::VALUE;

/// `STR_TMPLOCK`. A thread without the GVL may be writing to such a String, as `IO#read` does.
const LOCKED: VALUE = rb_sys::ruby_fl_type::RUBY_FL_USER7 as VALUE;
const FROZEN: VALUE = rb_sys::ruby_fl_type::RUBY_FL_FREEZE as VALUE;
const INTERNED: VALUE = rb_sys::ruby_rstring_flags::RSTRING_FSTR as VALUE;
const ENCODING: VALUE = rb_sys::ruby_encoding_consts::RUBY_ENCODING_MASK as VALUE;

/// The graph, and which of its Strings are equal. No text is copied.
pub fn capture_with_strings(ruby: &Ruby) -> Result<(Heap, EqualStrings), Error> {
    let (heap, equal) = capture_then(ruby, &CaptureRequest::default(), |capture| {
        let equal = without_panic(|| {
            let lent = held_by_c_code(&capture.heap)?;
            let strings = capture.heap.nodes().filter(|&node| capture.heap.class(node).kind == Kind::String);
            // SAFETY: the GC is off and no Ruby code runs until this closure ends, and `EqualStrings` keeps no text.
            let texts = |node: NodeId| unsafe { text(node, capture.addresses[node.index()], lent[node.index()]) };
            EqualStrings::new(strings.filter_map(texts))
        });
        (capture.heap, equal)
    })?;
    Ok((heap, equal.map_err(|cause| core_error(ruby, cause))?))
}

/// `None` unless it is a plain String, with no subclass, singleton class or variable to tell it from an equal one.
///
/// It is also `None` if a thread without the GVL may be changing it. C code should lock such a String, but zlib before
/// 3.2.1 reallocates its buffer with no lock. So a String that `is_lent` to C code is read only if it is frozen.
///
/// # Safety
/// The address is a String's, and neither the GC nor Ruby code runs while the result is used.
unsafe fn text<'a>(node: NodeId, address: usize, is_lent: bool) -> Option<Text<'a>> {
    // SAFETY: the caller's promise. `rb_cString` is set before any extension loads.
    let (string, plain) = unsafe { (Object::new(address as VALUE)?, rb_sys::rb_cString) };
    let may_change = string.has_flag(LOCKED) || (is_lent && !string.has_flag(FROZEN));
    if string.class_value() != plain || string.variables().may_exist() || may_change {
        return None;
    }
    // SAFETY: the caller's promise, and no other thread is changing this String.
    let bytes = if string.string_len() == 0 { &[] } else { unsafe { name_bytes(string.value()) }? };
    Some(Text {
        node,
        bytes,
        encoding: (string.words()[0] & ENCODING) as usize,
        is_interned: string.has_flag(INTERNED),
    })
}

/// The graph, the nodes of its Hashes that have keys, and an Array of those Hashes. The Array must stay on the stack.
pub fn capture_with_hashes(ruby: &Ruby, request: &CaptureRequest) -> Result<(Heap, Vec<NodeId>, RArray), Error> {
    let hashes = ruby.ary_new();
    capture_then(ruby, request, |capture| {
        let mut nodes = Vec::new();
        for node in capture.heap.nodes().filter(|&node| has_keys(&capture.heap, node)) {
            // SAFETY: it is a Hash that Ruby code can see. The GC is still off, and a push calls no Ruby method.
            hashes.push(unsafe { Value::from_raw(capture.addresses[node.index()] as VALUE) })?;
            nodes.try_push(node).map_err(|cause| core_error(ruby, cause))?;
        }
        Ok((capture.heap, nodes, hashes))
    })?
}

/// A Hash's last `count` keys. `rb_hash_foreach` would look each key of a small Hash up again, and so call its `eql?`.
pub fn last_keys(ruby: &Ruby, hash: RHash, count: usize) -> Result<RArray, Error> {
    let (keys, mut found, mut left) = (ruby.ary_new_capa(count), Vec::new(), hash.len());
    let visit = |key, _| {
        left = left.saturating_sub(1);
        if left < count { found.try_push(key) } else { Ok(()) }
    };
    // SAFETY: it is a Hash, and no Ruby object is allocated from here on, since `keys` has room. So no key moves.
    let entries = unsafe { Object::new(hash.as_raw()) }.map_or(Ok(()), |hash| hash.each_entry(visit));
    entries.map_err(|cause| core_error(ruby, cause))?;
    // SAFETY: as above.
    found.into_iter().try_for_each(|key| keys.push(unsafe { Value::from_raw(key) }))?;
    Ok(keys)
}
