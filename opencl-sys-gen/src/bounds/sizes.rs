//! The sizes of types as values of the graph, since a constant that is chosen at load may change them.

use std::mem;

use super::flow::{Walked, Walker};
use super::graph::{ALWAYS, NodeId, Op, ValueType};
use crate::ir::code::{Expression, Kind, Type, VariableId};
use crate::ir::kernels::Number;

pub(super) const SIZE: ValueType = ValueType::Number(Number {
    scalar: "ulong",
    scalar_size: 8,
    lanes: 1,
});

impl Walker<'_> {
    pub(super) fn count(&mut self, count: u64) -> NodeId {
        self.graph
            .add_shared(Op::Whole(count.into()), SIZE, Vec::new())
    }

    pub(super) fn size_of(&mut self, ty: &Type) -> NodeId {
        match ty.is_fixed {
            true => self.count(ty.size),
            false => self.graph.add(Op::Unknown, SIZE, Vec::new()),
        }
    }

    /// The size of a variable with `indices` after its name.
    pub(super) fn size_in(&mut self, id: VariableId, indices: usize) -> Walked<NodeId> {
        let variable = &self.code.variables[id];
        let Some(lengths) = variable
            .lengths
            .get(indices..)
            .filter(|_| !variable.lengths.is_empty())
        else {
            return Ok(self.size_of(&variable.ty));
        };
        let mut size = self.size_of(variable.ty.innermost());
        // The size holds on every path, and not only on this one.
        let path = mem::replace(&mut self.state.path, ALWAYS);
        for length in lengths {
            let length = self.value(length)?;
            size = self
                .graph
                .add_shared(Op::Binary("*"), SIZE, vec![size, length]);
        }
        self.state.path = path;
        Ok(size)
    }

    /// The size of what `pointer` points to.
    pub(super) fn stride(&mut self, pointer: &Expression) -> Walked<NodeId> {
        let target = pointer
            .ty
            .pointer()
            .map_or(&pointer.ty, |(_, target)| target);
        match row(pointer).filter(|(id, _)| !self.code.variables[*id].lengths.is_empty()) {
            Some((id, indices)) => self.size_in(id, indices),
            None => Ok(self.size_of(target)),
        }
    }
}

/// The array variable that `pointer` is written as a part of, and how many indices pick its target.
fn row(pointer: &Expression) -> Option<(VariableId, usize)> {
    match &pointer.kind {
        Kind::Offset(start, ..) => row(start),
        Kind::Decay(array) => match &array.kind {
            Kind::Variable(id) => Some((*id, 1)),
            Kind::Deref(outer) => row(outer).map(|(id, indices)| (id, indices + 1)),
            _ => None,
        },
        _ => None,
    }
}
