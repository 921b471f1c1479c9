//! The two captures that look inside objects: at the text of Strings, and for Hashes whose keys the user asked for.

use super::capture::capture_then;
use super::object::Object;
use super::prepare::CaptureRequest;
use super::references::without_panic;
use crate::vm::core_error;
use crate::vm::text::name_bytes;
use heapscope_core::TryPush;
use heapscope_core::growth::has_keys;
use heapscope_core::heap::{EqualStrings, Heap, Kind, NodeId, Text};
use magnus::rb_sys::FromRawValue;
use magnus::{Error, RArray, Ruby, Value};
use rb_sys::VALUE;

/// `STR_TMPLOCK`. A thread without the GVL may be writing to such a String, as `IO#read` does.
const LOCKED: VALUE = rb_sys::ruby_fl_type::RUBY_FL_USER7 as VALUE;
const INTERNED: VALUE = rb_sys::ruby_rstring_flags::RSTRING_FSTR as VALUE;
const ENCODING: VALUE = rb_sys::ruby_encoding_consts::RUBY_ENCODING_MASK as VALUE;

/// The graph, and which of its Strings are equal. No text is copied.
pub fn capture_with_strings(ruby: &Ruby) -> Result<(Heap, EqualStrings), Error> {
    let (heap, equal) = capture_then(ruby, &CaptureRequest::default(), |capture| {
        let strings = capture.heap.nodes().filter(|&node| capture.heap.class(node).kind == Kind::String);
        // SAFETY: the GC is off and no Ruby code runs until this closure ends, and `EqualStrings` keeps no text.
        let texts = strings.filter_map(|node| unsafe { text(node, capture.addresses[node.index()]) });
        let equal = without_panic(|| EqualStrings::new(texts));
        (capture.heap, equal)
    })?;
    Ok((heap, equal.map_err(|cause| core_error(ruby, cause))?))
}

/// `None` unless it is a plain String, with no subclass, singleton class or variable to tell it from an equal one.
///
/// # Safety
/// The address is a String's, and neither the GC nor Ruby code runs while the result is used.
unsafe fn text<'a>(node: NodeId, address: usize) -> Option<Text<'a>> {
    // SAFETY: the caller's promise. `rb_cString` is set before any extension loads.
    let (string, plain) = unsafe { (Object::new(address as VALUE)?, rb_sys::rb_cString) };
    if string.class_value() != plain || string.variables().may_exist() || string.has_flag(LOCKED) {
        return None;
    }
    // SAFETY: the caller's promise, and no other thread writes to a String that is not locked.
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
    capture_then(ruby, request, |capture| {
        let (mut nodes, hashes) = (Vec::new(), ruby.ary_new());
        for node in capture.heap.nodes().filter(|&node| has_keys(&capture.heap, node)) {
            // SAFETY: it is a Hash that Ruby code can see. The GC is still off, and a push calls no Ruby method.
            hashes.push(unsafe { Value::from_raw(capture.addresses[node.index()] as VALUE) })?;
            nodes.try_push(node).map_err(|cause| core_error(ruby, cause))?;
        }
        Ok((capture.heap, nodes, hashes))
    })?
}
