//! What the conditions on the way to an access tell of a value.

use opencl_rt_core::proof::Operation::*;

use super::formulas::StepId;
use super::ranges::{Ranges, Scalar};
use crate::bounds::graph::{NodeId, Op, ValueType};

/// How far a comparison is followed into the sum that it is about.
const MAX_TERMS: usize = 4;
/// How many parts of a condition are looked at. By way of variables, each statement can double them.
const MAX_PARTS: usize = 256;

/// A comparison of two integers that holds on a path.
#[derive(Clone, Copy)]
struct Fact {
    subject: NodeId,
    relation: &'static str,
    /// `None` stands for 0.
    other: Option<NodeId>,
    /// The path on which the comparison was made.
    before: NodeId,
}

impl Ranges<'_> {
    /// Those values of `range`, the range of `scalar`, that the conditions of `path` allow.
    pub fn narrowed(&mut self, scalar: Scalar, mut range: StepId, path: NodeId) -> StepId {
        if self.is_one_value(scalar.0) {
            return range;
        }
        for fact in self.facts(path) {
            match self.route(fact.subject, scalar, MAX_TERMS).as_deref() {
                None => {}
                Some([]) => range = self.compared(range, fact),
                Some(route) => {
                    let subject = self.of((fact.subject, 0), fact.before);
                    let subject = self.compared(subject, fact);
                    let allowed = route.iter().rfold(subject, |result, step| {
                        self.undone(result, *step, fact.before)
                    });
                    range = self.formulas.apply(Both, range, allowed);
                }
            }
        }
        range
    }

    /// 0, or nothing if the launch's own integers rule `path` out, as a flag that is 0 does.
    pub fn reach(&mut self, path: NodeId) -> StepId {
        let mut reach = self.formulas.fixed((0, 0));
        for fact in self.facts(path) {
            // A comparison gives a fact for each of its sides, and one is enough.
            if self.is_one_value(fact.subject)
                && fact
                    .other
                    .is_none_or(|other| self.is_one_value(other) && fact.subject < other)
            {
                let value = self.of((fact.subject, 0), fact.before);
                let allowed = self.compared(value, fact);
                let zero = self.formulas.with(Mul, allowed, (0, 0));
                reach = if self.formulas.is_empty(zero) {
                    zero
                } else {
                    self.formulas.apply(Add, reach, zero)
                };
            }
        }
        reach
    }

    /// Whether a launch has one value for a node, so that a condition can only rule it out.
    fn is_one_value(&self, id: NodeId) -> bool {
        self.unconverted(id)
            .last()
            .is_some_and(|node| match node.op {
                Op::Whole(_) | Op::Named(_) | Op::Side(_) | Op::Argument(_) => true,
                Op::Field(_) => self.part_of_argument(node.inputs[0]).is_some(),
                _ => false,
            })
    }

    fn facts(&self, mut path: NodeId) -> Vec<Fact> {
        let mut facts = Vec::new();
        while let (Op::Path(holds), &[before, condition]) = (
            &self.graph.nodes[path].op,
            &self.graph.nodes[path].inputs[..],
        ) {
            let mut parts = vec![(condition, *holds)];
            for _ in 0..MAX_PARTS {
                let Some((part, holds)) = parts.pop() else {
                    break;
                };
                parts.extend(self.add_facts(part, holds, before, &mut facts));
            }
            path = before;
        }
        facts
    }

    /// Adds what follows if `condition` is not 0, or, unless it `holds`, if it is. Returns the parts of it
    /// that more follows from, last first.
    fn add_facts(
        &self,
        condition: NodeId,
        holds: bool,
        before: NodeId,
        facts: &mut Vec<Fact>,
    ) -> Vec<(NodeId, bool)> {
        let nodes = &self.graph.nodes;
        let is_integer =
            |id: NodeId| matches!(nodes[id].ty, ValueType::Number(number) if number.is_integer());
        let is_bool = |id: NodeId| nodes[id].ty == ValueType::Other;
        let mut add = |subject, relation, other| {
            facts.push(Fact {
                subject,
                relation,
                other,
                before,
            })
        };
        match (&nodes[condition].op, &nodes[condition].inputs[..]) {
            _ if !is_integer(condition) && !is_bool(condition) => {}
            (Op::Unary("!"), &[inner]) => return vec![(inner, !holds)],
            (Op::Convert, &[inner]) if is_bool(condition) || is_bool(inner) => {
                return vec![(inner, holds)];
            }
            (Op::Binary(operator @ ("&&" | "&" | "||" | "|")), &[left, right])
                if holds == operator.starts_with('&') =>
            {
                return vec![(right, holds), (left, holds)];
            }
            (Op::Binary(operator), &[left, right])
                if is_integer(left) && is_integer(right) && opposite(operator).is_some() =>
            {
                let relation = if holds {
                    operator
                } else {
                    opposite(operator).unwrap_or_default()
                };
                let mirrored = [("<", ">"), (">", "<"), ("<=", ">="), (">=", "<=")]
                    .into_iter()
                    .find(|pair| pair.0 == relation);
                add(left, relation, Some(right));
                add(right, mirrored.map_or(relation, |pair| pair.1), Some(left));
            }
            _ if is_integer(condition) => add(condition, if holds { "!=" } else { "==" }, None),
            _ => {}
        }
        Vec::new()
    }

    fn compared(&mut self, range: StepId, fact: Fact) -> StepId {
        let other = match fact.other {
            Some(other) => self.of((other, 0), fact.before),
            None => self.formulas.fixed((0, 0)),
        };
        let (operation, step) = match fact.relation {
            "<" => (AtMost, -1),
            "<=" => (AtMost, 0),
            ">" => (AtLeast, 1),
            ">=" => (AtLeast, 0),
            "==" => (Both, 0),
            _ => (Unlike, 0),
        };
        let limit = self.formulas.with(Add, other, (step, step));
        self.formulas.apply(operation, range, limit)
    }

    /// The operations that lead from `scalar` to `result` and can be undone, each with the index of the
    /// operand that does.
    fn route(&self, result: NodeId, scalar: Scalar, depth: usize) -> Option<Vec<(NodeId, usize)>> {
        let (result, lane) = self.source((result, 0));
        let node = &self.graph.nodes[result];
        let size = |index: usize| self.graph.nodes[node.inputs[index]].integer_size();
        let operands = match (&node.op, node.ty) {
            _ if (result, lane) == scalar => return Some(Vec::new()),
            (_, ValueType::Number(number)) if depth == 0 || !number.is_integer() => 0,
            (Op::Convert, _) if size(0).is_some() && size(0) <= node.integer_size() => 1,
            (Op::Binary("+"), _) if size(0).is_some() => 2,
            (Op::Binary("-"), _) if size(0).is_some() => 1,
            _ => 0,
        };
        (0..operands).find_map(|index| {
            let mut route = self.route(node.inputs[index], scalar, depth - 1)?;
            route.push((result, index));
            Some(route)
        })
    }

    /// The range of an operand, given that of the operation's `result`. It holds even if that wrapped.
    fn undone(&mut self, result: StepId, (id, index): (NodeId, usize), path: NodeId) -> StepId {
        let node = &self.graph.nodes[id];
        let operand = match node.op {
            Op::Binary(sign) => {
                let other = self.of((node.inputs[1 - index], 0), path);
                self.formulas
                    .apply(if sign == "+" { Sub } else { Add }, result, other)
            }
            _ => result,
        };
        let limits = self.graph.nodes[node.inputs[index]].limits();
        limits.map_or(operand, |limits| self.formulas.with(Wrap, operand, limits))
    }
}

/// The comparison that holds when this one does not.
fn opposite(comparison: &str) -> Option<&'static str> {
    let pairs = [("<", ">="), (">", "<="), ("==", "!=")].into_iter();
    pairs
        .flat_map(|(one, other)| [(one, other), (other, one)])
        .find(|pair| pair.0 == comparison)
        .map(|pair| pair.1)
}
