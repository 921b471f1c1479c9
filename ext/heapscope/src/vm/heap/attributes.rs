//! Finds the scopes in which Rails keeps the value of a `class_attribute`. The attribute's reader is a block that
//! captured the variable `value`.
//!
//! | Rails | the scope is a call of |
//! |---|---|
//! | 6.1 to 7.2 | the class's own `name=(value)` |
//! | 8.0.0 | `ActiveSupport::ClassAttribute.redefine(owner, name, value)` |
//! | 8.0.1 to 8.1 | `ActiveSupport::ClassAttribute.redefine(owner, name, namespaced_name, value)` |

use super::modules::Method;
use super::object::{Object, id_name, symbol_name};
use super::scopes::ScopeLayout;
use super::slots::Slots;
use heapscope_core::Result;

/// The attribute's name, for a scope that has a variable `value`. `references` are the scope's.
#[cold]
pub fn name(slots: &Slots, scopes: ScopeLayout, scope: Object, references: &[Object]) -> Result<Option<String>> {
    let called = references.iter().find_map(|&entry| Method::with_owner(slots, entry));
    let Some((method, owner)) = called.filter(|(_, owner)| owner.is_singleton()) else {
        return Ok(None);
    };
    let method = id_name(method.name).unwrap_or_default();
    if let Some(name) = method.strip_suffix('=').filter(|name| name.starts_with(is_letter)) {
        return Ok((scopes.captured(scope).count() == 1).then(|| name.into()));
    }
    if method != "redefine" || !is_rails_helper(owner)? {
        return Ok(None);
    }
    let name = scopes.captured(scope).find(|&(local, _)| id_name(local).is_some_and(|local| local == "name"));
    // SAFETY: the scope keeps its variables alive.
    Ok(name.and_then(|(_, name)| unsafe { symbol_name(name) }))
}

/// It tells a writer from an operator such as `==`.
fn is_letter(first: char) -> bool {
    first == '_' || first.is_alphabetic()
}

/// A singleton class refers to the module that it belongs to.
fn is_rails_helper(singleton: Object) -> Result<bool> {
    let mut references = Vec::new();
    singleton.references(&mut references)?;
    Ok(references.iter().any(|it| it.module_name().is_some_and(|name| name == "ActiveSupport::ClassAttribute")))
}
