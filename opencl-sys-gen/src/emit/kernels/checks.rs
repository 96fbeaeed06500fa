//! The checked source as Rust, and the report of what is checked.

use std::fmt::Write;

use super::types::SKIP;
use crate::annotate::kernels::Annotated;
use crate::bounds::Plan;
use crate::emit::checked::{Checked, Site};
use crate::ir::code::Obstacle;

/// The name of the item that has the checked source.
pub(super) const NAME: &str = "OPENCL_RT_CHECKED";

pub(super) fn item(
    annotated: &Annotated<'_>,
    Checked {
        text,
        sites,
        names,
        id,
    }: &Checked,
) -> String {
    let mut item = format!(
        "/// The source with its checks, what they report, and the proofs that make them needless.\n{SKIP}\
         #[allow(unused_imports, clippy::all, clippy::pedantic)]\n\
         static {NAME}: opencl_rt::__private::Checked = {{\n    \
         use opencl_rt::__private::{{Checked, Input::*, Operation::*, Proof, Step::*}};\n    \
         Checked {{\n    id: {id:#018x},\n    names: &{names:?},\n    sites: &[\n"
    );
    for Site {
        file,
        line,
        writes,
        unit,
        name,
    } in sites
    {
        _ = writeln!(
            item,
            "        ({file:?}, {line}, {writes}, {unit:?}, {name}),"
        );
    }
    item += "    ],\n    proofs: &[\n";
    for method in &annotated.methods {
        let Ok(Plan {
            proof,
            ignores_groups,
            reads_range,
            spans,
            ..
        }) = &method.verdict
        else {
            continue;
        };
        let (name, is_complete) = (&method.kernel.label.name, proof.remaining.is_empty());
        _ = writeln!(
            item,
            "        Proof {{ kernel: {name:?}, is_complete: {is_complete}, ignores_groups: {ignores_groups}, reads_range: {reads_range},\n            spans: &{spans:?}, steps: &["
        );
        for steps in proof.steps.chunks(5) {
            let steps = format!("{steps:?}");
            _ = writeln!(item, "            {},", &steps[1..steps.len() - 1]);
        }
        item += "        ] },\n";
    }
    item += "    ],\n    source: \"";
    for line in text.lines() {
        let quoted = format!("{line:?}");
        item.extend(["\n", &quoted[1..quoted.len() - 1]]);
    }
    item + "\n\",\n    }\n};\n"
}

pub(super) fn safety(Obstacle { place, reason }: &Obstacle) -> String {
    format!(
        "    #[unchecked({:?})]\n",
        format!("{}:{}: {reason}", place.file_name(), place.line)
    )
}

/// A line for each kernel: its name, its verdict, and the place and the reason of that.
pub(crate) fn report(annotated: &Annotated<'_>) -> String {
    let mut text = String::new();
    for method in &annotated.methods {
        let name = &method.kernel.label.name;
        _ = match method
            .verdict
            .as_ref()
            .map(|plan| &plan.proof.remaining[..])
        {
            Ok([]) => writeln!(text, "{name} proved"),
            Ok(checks) => {
                let mut checks = Vec::from_iter(
                    checks
                        .iter()
                        .map(|Obstacle { place, reason }| format!("{place}: {reason}")),
                );
                checks.dedup();
                writeln!(text, "{name} checked {}", checks.join("; "))
            }
            Err(Obstacle { place, reason }) => writeln!(text, "{name} unsafe {place}: {reason}"),
        };
    }
    text
}
