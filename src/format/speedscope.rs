//! speedscope's file format, with one sampled profile.

use super::Stacks;
use serde_json::{Value, json};

const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";
const EXPORTER: &str = concat!("heapscope@", env!("CARGO_PKG_VERSION"));

impl Stacks<'_> {
    pub fn to_speedscope(&self) -> String {
        let frames = self.frames.iter().map(|frame| match frame.position {
            Some((file, line)) => json!({ "name": frame.name, "file": file, "line": line }),
            None => json!({ "name": frame.name }),
        });
        let weights = || self.weighted().map(|sample| sample.weight);
        let profile = json!({
            "type": "sampled",
            "name": self.title,
            "unit": if self.in_bytes { "bytes" } else { "none" },
            "startValue": 0,
            "endValue": weights().fold(0, u64::saturating_add),
            "samples": self.weighted().map(|sample| &sample.stack).collect::<Vec<_>>(),
            "weights": weights().collect::<Value>(),
        });
        let shared = json!({ "frames": frames.collect::<Value>() });
        json!({ "$schema": SCHEMA, "name": self.title, "exporter": EXPORTER, "shared": shared, "profiles": [profile] })
            .to_string()
    }
}
