//! The IR on a 32-bit target. No Rust for one is at hand, so clang judges the layouts that
//! `repr(C)` gives the IR's types there.

use std::collections::HashMap;

use opencl_rt_tests::{copy_tree, pinned_headers, write};
use opencl_sys_gen::Source;
use serde_json::Value;

fn ir(source: Source) -> Value {
    serde_json::from_str(&source.to_json()).unwrap()
}

fn by_name<'a>(ir: &'a Value, list: &str) -> HashMap<&'a str, &'a Value> {
    let items = ir[list].as_array().unwrap().iter();
    items
        .map(|item| (item["name"].as_str().unwrap(), item))
        .collect()
}

struct I686<'a> {
    types: HashMap<&'a str, &'a Value>,
    slots: u64,
}

impl I686<'_> {
    /// Size and alignment.
    fn of_type(&self, ty: &Value) -> (u64, u64) {
        if let Some(name) = ty["named"].as_str() {
            return self.of_definition(&self.types[name]["kind"]).0;
        }
        if let Some(len) = ty["array"][1].as_u64() {
            let (size, align) = self.of_type(&ty["array"][0]);
            return (size * len, align);
        }
        match ty["primitive"].as_str() {
            Some("char" | "i8" | "u8") => (1, 1),
            Some("i16" | "u16") => (2, 2),
            Some("i64" | "u64" | "f64") => (8, 4),
            _ => (4, 4),
        }
    }

    /// Size and alignment, and the fields' offsets.
    fn of_definition<'k>(&self, kind: &'k Value) -> ((u64, u64), Vec<(&'k str, u64)>) {
        let mut offsets = Vec::new();
        let layout = if let Some(lanes) = kind["vector"]["lanes"].as_u64() {
            (
                self.of_type(&kind["vector"]["element"]).0 * lanes,
                kind["vector"]["align"].as_u64().unwrap(),
            )
        } else if let Some(fields) = kind["record"]["fields"].as_array() {
            let (mut end, mut largest) = (0_u64, 1);
            for field in fields {
                let (size, align) = self.of_type(&field["type"]);
                offsets.push((field["name"].as_str().unwrap(), end.next_multiple_of(align)));
                (end, largest) = (end.next_multiple_of(align) + size, largest.max(align));
            }
            (end.next_multiple_of(largest), largest)
        } else if kind == "table" {
            (self.slots * 4, 4)
        } else {
            self.of_type(&kind["alias"])
        };
        (layout, offsets)
    }
}

#[test]
#[ignore = "`cargo xtask ci headers` runs it"]
fn layouts_agree_with_clangs_for_i686() {
    let pinned = ir(Source::pinned().unwrap());
    let slots = pinned["slots"].as_array().unwrap();
    let target = I686 {
        types: by_name(&pinned, "types"),
        slots: slots.len() as u64,
    };
    let mut expected = Vec::new();
    // The IR has a trailing `_` on a field that is one of Rust's keywords.
    let offset = |name: &str, field: &str| {
        format!(
            "__builtin_offsetof({name}, {})",
            field.trim_end_matches('_')
        )
    };
    for (name, definition) in target
        .types
        .iter()
        .filter(|(_, definition)| definition["kind"] != "opaque")
    {
        let ((size, align), offsets) = target.of_definition(&definition["kind"]);
        expected.extend([
            (format!("sizeof({name})"), size),
            (format!("_Alignof({name})"), align),
        ]);
        expected.extend(
            offsets
                .into_iter()
                .map(|(field, at)| (offset(name, field), at)),
        );
    }
    for (slot, index) in slots.iter().zip(0..) {
        expected.push((
            offset("cl_icd_dispatch", slot["name"].as_str().unwrap()),
            index * 4,
        ));
    }
    assert!(expected.len() > 1000);

    // The parser has clang evaluate each macro for both widths, which makes clang answer these.
    let newest = Source::pinned().unwrap().versions().last().unwrap();
    let folder = tempfile::tempdir().unwrap();
    copy_tree(&pinned_headers(), folder.path());
    let questions = expected
        .iter()
        .enumerate()
        .map(|(index, (c, _))| format!("#define CL_ASKED_{index} {c}\n"));
    write(
        folder.path().join("questions.h"),
        format!(
            "#ifdef CL_VERSION_{}\n{}#endif\n",
            newest.replace('.', "_"),
            questions.collect::<String>()
        ),
    );
    let answers = ir(Source::open(folder.path()).unwrap());
    let answers = by_name(&answers, "constants");
    let narrow = |name: &str| {
        let value = &answers[name]["value"];
        value["int"]
            .as_u64()
            .or(value["by_width"]["bits32"].as_u64())
            .unwrap()
    };
    for (index, (c, value)) in expected.iter().enumerate() {
        assert_eq!(narrow(&format!("CL_ASKED_{index}")), *value, "{c}");
    }
    assert_eq!(narrow("CL_ICD2_TAG_KHR"), 0x434C_3331);
    assert_eq!(narrow("CL_IMPORT_MEMORY_WHOLE_ALLOCATION_ARM"), 0xFFFF_FFFF);
}
