//! The range of a value, from the ranges of what it is made of.
//!
//! A pointer's range is that of its offset from its origin, in bytes. Whatever is not understood has the
//! whole range of its type.

use std::collections::HashMap;
use std::iter::successors;

use opencl_rt_core::proof::Operation::*;
use opencl_rt_core::proof::{EVERYTHING, Input, Range};

use super::formulas::{Formulas, StepId, range_of};
use crate::bounds::graph::{Graph, Node, NodeId, Op, ValueType};

/// Keeps the time for a kernel with a great many paths in proportion. What is left keeps its checks.
const MAX_RANGES: usize = 1 << 17;
/// How far a value is followed back through those that it is made of, each of which takes stack.
const MAX_DEPTH: usize = 2048;

/// A scalar, or one lane of a vector.
pub(super) type Scalar = (NodeId, u64);

/// What is supposed of the variables of loops while their next values are worked out, outermost first.
pub(super) type Suppositions = Vec<(Scalar, StepId)>;

pub(super) struct Ranges<'a> {
    pub graph: &'a Graph,
    pub formulas: Formulas,
    /// The names of the constants that are chosen at load.
    pub constants: Vec<&'a str>,
    pub supposed: Suppositions,
    pub known: HashMap<(Scalar, NodeId, Suppositions), StepId>,
    /// How many ranges wait for the one that is being worked out.
    pub depth: usize,
}

impl Node {
    /// The range of an integer's type, or of a pointer's offset. `None` for any other value.
    pub(super) fn limits(&self) -> Option<Range> {
        match self.ty {
            ValueType::Number(number) if !number.is_float() => Some(range_of(number)),
            ValueType::Pointer => Some((i64::MIN.into(), i64::MAX.into())),
            _ => None,
        }
    }

    fn lanes(&self) -> u64 {
        if let ValueType::Number(number) = self.ty {
            number.lanes
        } else {
            1
        }
    }
}

impl Ranges<'_> {
    /// The values that `scalar` may have where the conditions of `path` hold.
    pub fn of(&mut self, scalar: Scalar, path: NodeId) -> StepId {
        let scalar = self.source(scalar);
        let key = (scalar, path, self.supposed.clone());
        let limits = self.graph.nodes[scalar.0].limits();
        let (None, Some(limits), ..MAX_RANGES, ..MAX_DEPTH) =
            (self.known.get(&key), limits, self.known.len(), self.depth)
        else {
            return (self.known.get(&key).copied())
                .unwrap_or_else(|| self.formulas.fixed(limits.unwrap_or(EVERYTHING)));
        };
        // A range that turns out to depend on itself is the whole type.
        let all = self.formulas.fixed(limits);
        self.known.insert(key.clone(), all);
        self.depth += 1;
        let exact = self.exact(scalar, path);
        let is_given = matches!(
            self.graph.nodes[scalar.0].op,
            Op::Argument(_) | Op::Merge(_)
        );
        let mut range = match exact {
            Some(exact) if is_given => exact,
            Some(exact) => self.formulas.with(Wrap, exact, limits),
            None => all,
        };
        if self.formulas.is_always(range, limits) {
            range = all;
        }
        range = self.narrowed(scalar, range, path);
        self.depth -= 1;
        self.known.insert(key, range);
        range
    }

    /// Follows a lane back through the vectors that only pass it on.
    pub fn source(&self, (id, lane): Scalar) -> Scalar {
        let is_scalar = self.graph.nodes[id].lanes() == 1;
        let mut scalar = (id, if is_scalar { 0 } else { lane });
        while let Some(part) = self.passed_on(scalar) {
            scalar = part;
        }
        scalar
    }

    fn passed_on(&self, (id, lane): Scalar) -> Option<Scalar> {
        let node = &self.graph.nodes[id];
        let part = match &node.op {
            Op::Lanes(names) => lane_named(names, lane).map(|lane| (node.inputs[0], lane)),
            Op::Vector => {
                let mut lanes = node.inputs.iter().flat_map(|input| {
                    (0..self.graph.nodes[*input].lanes()).map(|lane| (*input, lane))
                });
                lanes.nth(lane as usize)
            }
            _ => None,
        };
        let is_alike = |(input, _): &Scalar| self.graph.nodes[*input].limits() == node.limits();
        part.filter(is_alike)
    }

    /// The result as if it could not overflow. `None` if nothing is known of it.
    pub fn exact(&mut self, (id, lane): Scalar, path: NodeId) -> Option<StepId> {
        let (graph, node) = (self.graph, &self.graph.nodes[id]);
        let input = |this: &mut Self, index: usize| {
            let input = *node.inputs.get(index)?;
            graph.nodes[input]
                .integer_size()
                .map(|_| this.of((input, lane), path))
        };
        Some(match &node.op {
            Op::Whole(value) if node.ty != ValueType::Pointer => {
                self.formulas.fixed((*value, *value))
            }
            Op::Named(name) => {
                let index = self
                    .constants
                    .iter()
                    .position(|constant| constant == name)?;
                self.formulas.given(Input::Constant(index as u16))
            }
            Op::Argument(_) | Op::Field(_) => {
                let ((argument, start), size) = (self.part_of_argument(id)?, node.integer_size()?);
                let offset = u32::try_from(start + lane * size).ok()?;
                self.formulas.given(Input::Integer(
                    argument,
                    offset,
                    size as u8,
                    node.limits()?.0 < 0,
                ))
            }
            Op::Side(axis) => self
                .formulas
                .given(Input::Side(self.part_of_argument(node.inputs[0])?.0, *axis)),
            Op::Convert | Op::Unary("+") => input(self, 0)?,
            Op::Unary(operator @ ("-" | "~")) => {
                // `~x` is `-1 - x`, and for an unsigned type its highest value less `x`.
                let ones = Some(node.limits()?)
                    .filter(|(low, _)| *low == 0)
                    .map_or(-1, |(_, high)| high);
                let from = if *operator == "-" { 0 } else { ones };
                let (from, operand) = (self.formulas.fixed((from, from)), input(self, 0)?);
                self.formulas.apply(Sub, from, operand)
            }
            Op::Unary("!") | Op::Binary("<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||")
                if node.lanes() == 1 =>
            {
                self.formulas.fixed((0, 1))
            }
            Op::Binary(operator) => {
                let operations = [
                    ("+", Add),
                    ("-", Sub),
                    ("*", Mul),
                    ("/", Div),
                    ("%", Rem),
                    ("<<", Shl),
                    (">>", Shr),
                    ("&", And),
                    ("|", Or),
                    ("^", Or),
                ];
                let (_, operation) = operations.into_iter().find(|(sign, _)| sign == operator)?;
                let (left, mut right) = (input(self, 0)?, input(self, 1)?);
                if matches!(operation, Shl | Shr) {
                    // OpenCL C takes only the lowest bits of a larger count.
                    right =
                        self.provided(right, right, (0, i128::from(node.integer_size()?) * 8 - 1));
                }
                self.formulas.apply(operation, left, right)
            }
            Op::Call(name) => {
                let arguments = Option::<Vec<_>>::from_iter(
                    (0..node.inputs.len()).map(|index| input(self, index)),
                )?;
                self.call(node, name, &arguments)?
            }
            Op::Merge(paths) => {
                let ways = Vec::from_iter(
                    node.inputs
                        .iter()
                        .zip(paths)
                        .map(|(input, path)| self.of((*input, lane), *path)),
                );
                ways.into_iter()
                    .reduce(|all, way| self.formulas.apply(Either, all, way))?
            }
            Op::Carried(_) => self.carried((id, lane), path),
            Op::Start(_) => self.formulas.fixed((0, 0)),
            Op::Elements | Op::Pun => self.of((node.inputs[0], 0), path),
            Op::Member(offset) => {
                let whole = self.of((node.inputs[0], 0), path);
                self.formulas
                    .with(Add, whole, (i128::from((*offset)?), i128::from((*offset)?)))
            }
            Op::Offset(sign) => {
                let (start, distance) = (
                    self.of((node.inputs[0], 0), path),
                    self.distance(node, path),
                );
                self.formulas
                    .apply(if *sign == "-" { Sub } else { Add }, start, distance)
            }
            _ => return None,
        })
    }

    /// By how many bytes an `Op::Offset` moves its pointer.
    pub fn distance(&mut self, offset: &Node, path: NodeId) -> StepId {
        let [count, size] = [1, 2].map(|index| self.of((offset.inputs[index], 0), path));
        self.formulas.apply(Mul, count, size)
    }

    /// `range` if `values` are all within `limits`, and otherwise everything.
    pub fn provided(&mut self, range: StepId, values: StepId, limits: Range) -> StepId {
        let condition = self.formulas.with(Within, values, limits);
        self.formulas.apply(Add, range, condition)
    }

    /// The index of the argument that a node is a part of, and its offset there.
    pub fn part_of_argument(&self, id: NodeId) -> Option<(u16, u64)> {
        match self.graph.nodes[id].op {
            Op::Argument(index) => Some((index.try_into().ok()?, 0)),
            Op::Field(offset) => self
                .part_of_argument(self.graph.nodes[id].inputs[0])
                .map(|(index, start)| (index, start + offset)),
            _ => None,
        }
    }

    fn call(&mut self, node: &Node, name: &str, arguments: &[StepId]) -> Option<StepId> {
        let first = &self.graph.nodes[*node.inputs.first()?];
        let is_conversion = name.starts_with("convert_") && !name.contains("_sat")
            || name.starts_with("as_") && first.integer_size() == node.integer_size();
        Some(match (name, arguments) {
            (_, [value]) if is_conversion => *value,
            ("min", [a, b]) => self.formulas.apply(Min, *a, *b),
            ("max", [a, b]) => self.formulas.apply(Max, *a, *b),
            // If the limits are reversed, a driver may apply either of them last.
            ("clamp", [value, low, high]) => {
                let (raised, lowered) = (
                    self.formulas.apply(Max, *value, *low),
                    self.formulas.apply(Min, *value, *high),
                );
                let (one, other) = (
                    self.formulas.apply(Min, raised, *high),
                    self.formulas.apply(Max, lowered, *low),
                );
                self.formulas.apply(Either, one, other)
            }
            ("abs", [value]) => {
                let (negated, (_, most)) =
                    (self.formulas.with(Mul, *value, (-1, -1)), first.limits()?);
                let larger = self.formulas.apply(Max, *value, negated);
                let positive = self.formulas.with(Max, larger, (0, 0));
                self.provided(positive, *value, (-most, most))
            }
            ("mul24" | "mad24", [a, b, rest @ ..]) => {
                let bits = if node.limits()?.0 < 0 {
                    (-(1 << 23), (1 << 23) - 1)
                } else {
                    (0, (1 << 24) - 1)
                };
                let (a, b) = (self.provided(*a, *a, bits), self.provided(*b, *b, bits));
                let product = self.formulas.apply(Mul, a, b);
                let product = self.provided(product, product, node.limits()?);
                rest.iter()
                    .fold(product, |sum, term| self.formulas.apply(Add, sum, *term))
            }
            (_, [_]) => {
                let axis = self
                    .whole(node.inputs[0])
                    .filter(|axis| (0..3).contains(axis))? as u8;
                self.formulas.given(match name {
                    "get_global_id" => Input::GlobalId(axis),
                    "get_global_size" => Input::GlobalSize(axis),
                    "get_global_offset" => Input::GlobalOffset(axis),
                    "get_local_id" => Input::LocalId(axis),
                    "get_local_size" => Input::LocalSize(axis),
                    "get_group_id" => Input::GroupId(axis),
                    "get_num_groups" => Input::NumGroups(axis),
                    _ => return None,
                })
            }
            _ => return None,
        })
    }

    /// The value of a literal that no conversion has changed.
    pub fn whole(&self, id: NodeId) -> Option<i128> {
        let Op::Whole(value) = self.unconverted(id).last()?.op else {
            return None;
        };
        let fits = |node: &Node| {
            node.limits()
                .is_some_and(|(low, high)| (low..=high).contains(&value))
        };
        self.unconverted(id).all(fits).then_some(value)
    }

    /// A node, and each one that it is converted from.
    pub fn unconverted(&self, id: NodeId) -> impl Iterator<Item = &Node> {
        let nodes = &self.graph.nodes;
        let operand = |node: &&Node| (node.op == Op::Convert).then(|| &nodes[node.inputs[0]]);
        successors(Some(&nodes[id]), operand).take(MAX_DEPTH)
    }
}

/// The lane that stands at `position` in a swizzle such as `yx` or `s10`.
fn lane_named(names: &str, position: u64) -> Option<u64> {
    match names.strip_prefix(['s', 'S']) {
        Some(digits) => digits
            .chars()
            .nth(position as usize)?
            .to_digit(16)
            .map(u64::from),
        None if names.chars().all(|name| "xyzw".contains(name)) => "xyzw"
            .find(names.chars().nth(position as usize)?)
            .map(|lane| lane as u64),
        None => None,
    }
}
