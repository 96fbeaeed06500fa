//! Where each pointer of a kernel may lead.

use std::collections::BTreeSet;

use super::graph::{Graph, Op, ValueType};
use crate::ir::code::{Code, Obstacle, Variable};

/// Where a pointer may lead.
#[derive(Clone, PartialEq)]
pub(super) struct Targets {
    pub origins: BTreeSet<usize>,
    pub is_punned: bool,
    /// A power of two that divides its offset there.
    pub align: u64,
}

const NOWHERE: Targets = Targets {
    origins: BTreeSet::new(),
    is_punned: false,
    align: u64::MAX,
};

/// For each node that is a pointer, where it may lead. No pointer passes through memory.
pub(super) fn targets(code: &Code, graph: &Graph) -> Vec<Targets> {
    let (mut targets, users) = (vec![NOWHERE; graph.nodes.len()], graph.users());
    let mut pending = Vec::from_iter((0..graph.nodes.len()).rev());
    while let Some(id) = pending.pop() {
        let (node, mut found) = (&graph.nodes[id], NOWHERE);
        if node.ty != ValueType::Pointer {
            continue;
        }
        for input in &node.inputs {
            found.origins.extend(&targets[*input].origins);
            found.is_punned |= targets[*input].is_punned;
            found.align = found.align.min(targets[*input].align);
        }
        match node.op {
            Op::Start(origin) => {
                found.origins.insert(origin);
                // With no cast, C turns a pointer to a type of lowered alignment into one to the plain type.
                let Variable { ty, align, .. } = &code.variables[graph.origins[origin].variable];
                let target = ty.pointer().map_or(ty, |(_, target)| target);
                found.is_punned = *align < target.innermost().named_align;
            }
            Op::Pun => found.is_punned = true,
            Op::Offset(_) => {
                found.align = found
                    .align
                    .min(graph.factor(node.inputs[1], 6) * graph.factor(node.inputs[2], 6))
            }
            Op::Member(offset) => {
                found.align = found
                    .align
                    .min(1 << offset.unwrap_or(1).trailing_zeros().min(8))
            }
            // An index past an array in a struct leads to the other members.
            Op::Elements => {
                found.is_punned |= matches!(graph.nodes[node.inputs[0]].op, Op::Member(_))
            }
            _ => {}
        }
        if found != targets[id] {
            targets[id] = found;
            pending.extend(&users[id]);
        }
    }
    targets
}

pub(super) fn refuse_dangling(
    code: &Code,
    graph: &Graph,
    targets: &[Targets],
) -> Result<(), Obstacle> {
    for holder in &graph.holders {
        let mut origins = targets[holder.pointer]
            .origins
            .iter()
            .map(|index| &graph.origins[*index]);
        if let Some(origin) = origins.find(|origin| origin.depth > holder.depth) {
            let name = &code.variables[origin.variable].name;
            return Err(code.obstacle(
                holder.offset,
                format!("a pointer to `{name}` may outlive it"),
            ));
        }
    }
    Ok(())
}
