//! The finding codes. Ruby's catalog, `explain` and the manual's table all come from this one list.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    High,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Code {
    pub id: &'static str,
    pub name: &'static str,
    pub title: &'static str,
    pub default_severity: Severity,
    /// Orders findings of the same severity.
    pub priority: u8,
    pub explanation: &'static str,
}

macro_rules! codes {
    ($($constant:ident = $id:literal, $name:literal, $severity:ident, $priority:literal, $title:literal, $text:literal;)*) => {
        $(pub const $constant: &Code = &Code {
            id: $id, name: $name, title: $title, default_severity: Severity::$severity, priority: $priority,
            explanation: $text,
        };)*
        pub const ALL: &[&Code] = &[$($constant),*];
    };
}

codes! {
    CLASS_GROWTH = "HS001", "persistent_class_growth", Medium, 15, "Persistent class growth",
        "A class's population keeps growing, or grew by 100 or more between two snapshots.";
    RETENTION_RATIO = "HS002", "high_retention_ratio", High, 20, "High retention ratio",
        "Over 20% of more than 1,000 allocations outlived a full GC.";
    THREAD_LOCAL = "HS003", "thread_local_retention", High, 18, "Thread-local retention",
        "What grows hangs on a thread or fiber, and lives as long as that does.";
    UNBOUNDED_COLLECTION = "HS004", "unbounded_collection", High, 18, "Unbounded collection",
        "One collection or buffer keeps growing, and no bound was seen.";
    CALLBACKS = "HS005", "callback_accumulation", Medium, 12, "Callback accumulation",
        "What grows is subscribers, hooks or blocks that are registered and never removed.";
    CLOSURE = "HS006", "closure_retention", Medium, 12, "Closure retention",
        "Most of the growth is held through variables that blocks captured.";
    POOR_RECOVERY = "HS007", "poor_gc_recovery", Medium, 14, "Poor GC recovery",
        "The heap as a whole stays up across forced GCs.";
    BASELINE_REGRESSION = "HS008", "baseline_regression", High, 17, "Baseline regression",
        "More is retained than in a saved baseline.";
    ALLOCATION_PRESSURE = "HS009", "high_allocation_pressure", Low, 4, "High allocation pressure",
        "Over 50,000 objects were allocated and over 90% of them freed. That costs GC time, and is no leak.";
    NATIVE_MEMORY = "HS010", "native_memory_mismatch", Medium, 10, "Native memory mismatch",
        "Memory that no Ruby object counts keeps growing, as when C code allocates and never frees.";
    ALLOCATOR_RETENTION = "HS011", "allocator_retention", Low, 6, "Allocator retention",
        "RSS grew while the bytes in use did not. The allocator keeps freed memory for later, which is no leak.";
    RESOURCE_LEAK = "HS012", "resource_leak", Medium, 11, "Resource leak",
        "Open descriptors or child processes keep growing.";
    OLD_CODE = "HS013", "old_code", High, 19, "Old code",
        "Old copies of reloaded classes stay in memory, because something that outlives a reload holds them.";
}
