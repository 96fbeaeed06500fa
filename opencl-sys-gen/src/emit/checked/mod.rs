//! Prints the checked source: the preprocessed text, with each checked kernel rewritten.
//!
//! A function that such a kernel calls is copied under a new name, since each kernel may need other
//! checks in it. Equal copies are shared. Statements keep their text; expressions are printed anew.

mod accesses;
mod calls;
mod images;
mod loops;
mod meetings;
mod pointers;
mod printer;
mod statements;
mod values;

use std::collections::{BTreeMap, HashMap};

pub(crate) use self::printer::{Checked, Site};
use self::printer::{Printer, Shared, splice};
use crate::bounds::Plan;
use crate::ir::code::{Code, containing};

pub(crate) fn print<'a>(code: &Code, plans: impl IntoIterator<Item = &'a Plan>) -> Checked {
    let mut shared = Shared::default();
    shared.name("NULL");
    // The alignment that each of the program's constants needs, by the end of its declarator.
    let mut alignments = BTreeMap::new();
    for plan in plans {
        for (id, align) in &plan.alignments {
            let end = code.variables[*id].span.end;
            if !code.items[containing(&code.items, end)].is_function {
                let known = alignments.entry(end).or_default();
                *known = *align.max(known);
            }
        }
        let copies = &mut HashMap::new();
        let text = Printer::new(code, plan, &mut shared, copies, plan.kernel).kernel();
        shared.append(code.functions[plan.kernel].item, &text);
    }

    let mut edits = Vec::new();
    for (index, item) in code.items.iter().enumerate() {
        if item.is_function || item.obstacle.is_some() {
            edits.push((
                item.span.clone(),
                shared.replacements.remove(&index).unwrap_or_default(),
            ));
        }
    }
    edits.extend(
        alignments
            .iter()
            .map(|(end, align)| (*end..*end, statements::aligned(*align))),
    );
    let edited = splice(&code.text, 0..code.text.len(), edits);
    let lines = edited.lines().filter(|line| !line.trim().is_empty());
    let body = String::from_iter(lines.flat_map(|line| [line.trim_end(), "\n"]));

    let mut checked = shared.checked;
    let tables = format!("{:?}{:?}", checked.sites, checked.names);
    checked.id = opencl_rt_core::digest(&[body.as_bytes(), tables.as_bytes()]);
    let samplers = images::SAMPLERS.iter().filter(|_| shared.needs_samplers);
    checked.text = String::from_iter(
        samplers.map(|(name, flags)| format!("constant sampler_t {name} = {flags};\n")),
    ) + &body;
    checked
}
