//! Lists the keys of the info queries, so that a test cannot leave one out.
//!
//! `each_key!(DeviceInfo, ask, ARGUMENTS)` calls `ask!(ARGUMENTS, KEY)` for each key of that kind.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let source = "../opencl-rt/sys/src/api/info.rs";
    println!("cargo::rerun-if-changed={source}");
    let text = fs::read_to_string(source)?;
    let mut calls: BTreeMap<&str, String> = BTreeMap::new();
    for line in text.lines().filter(|line| !line.contains("#[")) {
        if let [key, "=", _, kind, ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
            let kind = kind.split('<').next().unwrap_or(kind);
            *calls.entry(kind).or_default() += &format!("$ask!($($rest)*, {key});\n");
        }
    }
    let arms = calls
        .iter()
        .map(|(kind, calls)| format!("({kind}, $ask:ident, $($rest:tt)*) => {{ {calls} }};\n"));
    let out = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("each_key.rs");
    fs::write(
        out,
        format!("macro_rules! each_key {{ {} }}", arms.collect::<String>()),
    )
}
