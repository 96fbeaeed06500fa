//! The stored form of the IR.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::headers::{FORMAT, Ir};
use crate::error::{Error, Result};

impl Ir {
    /// The pinned release, which is built in.
    pub fn pinned() -> Result<Self> {
        Self::from_json(opencl_rt_headers::IR, Path::new("headers/ir.json"))
    }

    /// One item a line, so that a line diff of two releases reads as a list of changed items.
    pub fn to_json(&self) -> String {
        let sections = [
            format!("  \"format\": {}", self.format),
            format!("  \"versions\": {}", compact(&self.versions)),
            list("extensions", &self.extensions),
            list("types", &self.types),
            list("constants", &self.constants),
            list("macros", &self.macros),
            list("functions", &self.functions),
            list("slots", &self.slots),
        ];
        format!("{{\n{}\n}}\n", sections.join(",\n"))
    }

    /// Reads and validates `text`, which came from `path`.
    pub fn from_json(text: &str, path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u64,
        }

        if text.trim().is_empty() {
            return Err(Error::at(path, "is empty, so it is no IR file"));
        }
        let damaged = |cause: String| Error::at(path, format!("damaged IR: {cause}"));
        let parsed = serde_json::from_str::<Self>(text);
        let format = match &parsed {
            Ok(ir) => Some(u64::from(ir.format)),
            // A newer format explains the failure better than its first unknown field does.
            Err(_) => serde_json::from_str(text)
                .ok()
                .map(|head: Head| head.format),
        };
        if let Some(format) = format.filter(|format| *format > u64::from(FORMAT)) {
            let cause = format!(
                "the IR has format {format}, which is newer than this generator's format {FORMAT}; \
                 update opencl-sys-gen, or give it the headers"
            );
            return Err(Error::at(path, cause));
        }
        let ir = parsed.map_err(|error| damaged(error.to_string()))?;
        ir.validate().map_err(damaged)?;
        Ok(ir)
    }
}

fn compact(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the IR has no map, so all of it can be JSON")
}

fn list(name: &str, items: &[impl Serialize]) -> String {
    let lines: Vec<String> = items
        .iter()
        .map(|i| format!("\n    {}", compact(i)))
        .collect();
    format!("  \"{name}\": [{}\n  ]", lines.join(","))
}
