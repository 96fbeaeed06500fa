//! Adds the values of expressions to the graph, in the order in which the checked source computes them.

use super::flow::{RESULT, Walked, Walker};
use super::graph::{ALWAYS, Access, Check, Holder, NodeId, Op, Test, ValueType};
use super::meetings::Point;
use crate::ir::code::{Expression, Kind, Obstacle, Shape, Space, Type, Variable, VariableId};

/// What an assignment can change.
struct Target<'e> {
    whole: &'e Expression,
    /// The same without its lanes.
    memory: &'e Expression,
    /// `None` in a variable that only its name reaches.
    pointer: Option<NodeId>,
    /// The index of a vector's lane.
    lanes: Vec<NodeId>,
}

impl Walker<'_> {
    pub(super) fn value(&mut self, expression: &Expression) -> Walked<NodeId> {
        self.nested(expression.span.start, |walker| walker.compute(expression))
    }

    fn compute(&mut self, expression: &Expression) -> Walked<NodeId> {
        let (ty, offset) = (ValueType::of(&expression.ty), expression.span.start);
        let from = |arm: &Expression| {
            (
                arm.span.start..expression.span.end,
                Point::after_value(expression),
            )
        };
        let (op, inputs) = match &expression.kind {
            _ if expression.root().is_some() => {
                let target = self.target(expression)?;
                return self.read(&target);
            }
            Kind::Literal(Some(value)) => (Op::Whole(*value), Vec::new()),
            Kind::Null => (Op::Whole(0), Vec::new()),
            Kind::Sampler(sampling) => (Op::Whole(sampling.0.into()), Vec::new()),
            Kind::Literal(None) | Kind::Measure(..) => {
                let text = &self.code.text[expression.span.clone()];
                let named = Op::Named(text.trim_matches(['(', ')', ' ']).into());
                // In another scope, the same words may measure another variable.
                return Ok(self.graph.add(named, ty, Vec::new()));
            }
            Kind::String(_) => {
                return Err(self
                    .code
                    .obstacle(offset, "a pointer leads into a string literal"));
            }
            Kind::Variable(_) | Kind::Deref(_) => unreachable!("each is its own root"),
            Kind::Member(whole, ..) => (Op::Unknown, vec![self.value(whole)?]),
            Kind::Lanes(vector, names) => (Op::Lanes(names.clone()), vec![self.value(vector)?]),
            Kind::Lane(vector, index) => (
                Op::Unknown,
                vec![self.value(vector)?, self.lane(expression, vector, index)?],
            ),
            // A member's neighbours have other types, and it may be packed.
            Kind::Address(inner) if matches!(inner.kind, Kind::Member(..)) => {
                (Op::Pun, vec![self.address(inner)?])
            }
            Kind::Address(inner) => return self.address(inner),
            Kind::Decay(array) => (Op::Elements, vec![self.address(array)?]),
            Kind::Offset(pointer, sign, count) => {
                let (start, count) = (self.value(pointer)?, self.value(count)?);
                return self.moved(start, pointer, sign, count);
            }
            Kind::Convert(operand, _) => {
                let value = self.value(operand)?;
                return Ok(self.converted(value, &operand.ty, &expression.ty, offset));
            }
            Kind::Unary(operator, operand) => (Op::Unary(operator), vec![self.truth(operand)?]),
            Kind::Binary(left, ",", right) => {
                return self.value(left).and_then(|_| self.value(right));
            }
            Kind::Binary(left, operator @ ("&&" | "||"), right) if !expression.ty.is_vector() => {
                let mut second = ALWAYS;
                let left = self.branch(left, from(right), |walker, holds| {
                    if holds != (*operator == "&&") {
                        return Ok(None);
                    }
                    second = walker.truth(right)?;
                    Ok(Some(Point::after_value(right)))
                })?;
                (Op::Binary(operator), vec![left, second])
            }
            Kind::Binary(left, operator, right) => {
                let mut inputs = vec![self.value(left)?, self.value(right)?];
                self.graph.decisive.extend(
                    inputs
                        .iter()
                        .filter(|_| matches!(*operator, "/" | "%") && !is_float(&left.ty)),
                );
                // Pointers into different variables compare by their addresses.
                inputs.extend(self.private_address(&left.ty, offset));
                (Op::Binary(operator), inputs)
            }
            Kind::Choice(condition, then, otherwise) if condition.ty.is_vector() => (
                Op::Unknown,
                vec![
                    self.value(condition)?,
                    self.value(then)?,
                    self.value(otherwise)?,
                ],
            ),
            Kind::Choice(condition, then, otherwise) => {
                self.branch(condition, from(then), |walker, holds| {
                    let arm = if holds { then } else { otherwise };
                    let value = walker.value(arm)?;
                    walker.state.values.insert(RESULT, value);
                    Ok(Some(Point::after_value(arm)))
                })?;
                return Ok(self.state.values.remove(&RESULT).unwrap_or(ALWAYS));
            }
            Kind::Assign(target, operator, operand) => {
                return self.assignment(target, *operator, operand);
            }
            Kind::Step(whole, sign, is_postfix) => {
                let target = self.target(whole)?;
                let old = self.read(&target)?;
                let new = match ty {
                    ValueType::Pointer => {
                        let one = self.count(1);
                        self.moved(old, whole, sign, one)?
                    }
                    _ => {
                        let one = self.graph.add_shared(Op::Whole(1), ty, Vec::new());
                        self.operation(whole, Op::Binary(sign), ty, vec![old, one])
                    }
                };
                self.write(&target, new)?;
                return Ok(if *is_postfix { old } else { new });
            }
            Kind::Call(function, arguments) => {
                let arguments = self.arguments(arguments)?;
                return self.call(*function, arguments, Some(expression));
            }
            Kind::BuiltIn(name, arguments) => return self.built_in(expression, name, arguments),
            Kind::List(values) => {
                let values = values
                    .iter()
                    .filter(|value| !matches!(value.kind, Kind::String(_)));
                let lanes = |value: &Expression| value.ty.number().map_or(0, |number| number.lanes);
                // Inner braces may leave lanes out, or have too many.
                let is_each_lane = expression.ty.is_vector()
                    && values.clone().map(lanes).sum::<u64>() == lanes(expression)
                    && self.code.text[expression.span.clone()].matches('{').count() <= 1;
                let inputs = values
                    .map(|value| self.value(value))
                    .collect::<Walked<_>>()?;
                (
                    if is_each_lane {
                        Op::Vector
                    } else {
                        Op::Unknown
                    },
                    inputs,
                )
            }
        };
        Ok(match op {
            Op::Unknown => self.graph.add(op, ty, inputs),
            _ => self.operation(expression, op, ty, inputs),
        })
    }

    /// `place` is the operation, or the target of the assignment that it is a part of.
    fn operation(
        &mut self,
        place: &Expression,
        op: Op,
        ty: ValueType,
        inputs: Vec<NodeId>,
    ) -> NodeId {
        let is_signed =
            matches!(ty, ValueType::Number(number) if number.is_signed() && number.lanes == 1);
        let may_overflow = is_signed
            && matches!(op, Op::Binary("+" | "-" | "*"))
            && self.graph.nodes[inputs[0]].ty == ty;
        let node = self.graph.add_shared(op, ty, inputs);
        self.graph
            .signed
            .extend(may_overflow.then_some((place.id, node, self.state.path)));
        node
    }

    pub(super) fn arguments<'e>(
        &mut self,
        arguments: impl IntoIterator<Item = &'e Expression>,
    ) -> Walked<Vec<NodeId>> {
        let values: Vec<NodeId> = arguments
            .into_iter()
            .map(|value| self.value(value))
            .collect::<Walked<_>>()?;
        self.graph.decisive.extend(&values);
        Ok(values)
    }

    pub(super) fn varying(&mut self, what: String, offset: usize) -> NodeId {
        let node = self.graph.join(Vec::new());
        self.graph.varying.insert(node, (what, offset));
        node
    }

    /// Each work-item may have its variables at another address.
    fn private_address(&mut self, ty: &Type, offset: usize) -> Option<NodeId> {
        matches!(ty.pointer(), Some((Space::Private, _)))
            .then(|| self.varying("the address of a private variable".into(), offset))
    }

    /// The value of an expression that is tested for zero. For a pointer, its address decides.
    pub(super) fn truth(&mut self, tested: &Expression) -> Walked<NodeId> {
        let value = self.value(tested)?;
        let address = self.private_address(&tested.ty, tested.span.start);
        Ok(address.map_or(value, |address| self.graph.join(vec![value, address])))
    }

    fn converted(&mut self, value: NodeId, from: &Type, to: &Type, offset: usize) -> NodeId {
        let mut inputs = vec![value];
        let op = match to.shape {
            Shape::Pointer(..) => Op::Pun,
            Shape::Number(_) | Shape::Bool if from.is_pointer() => {
                inputs.extend(self.private_address(from, offset));
                Op::Call("address".into())
            }
            _ => Op::Convert,
        };
        self.graph
            .decisive
            .extend((is_float(from) && !is_float(to)).then_some(value));
        self.graph.add_shared(op, ValueType::of(to), inputs)
    }

    /// `start`, the value of `pointer`, moved by `count` of its elements.
    fn moved(
        &mut self,
        start: NodeId,
        pointer: &Expression,
        sign: &'static str,
        count: NodeId,
    ) -> Walked<NodeId> {
        let inputs = vec![start, count, self.stride(pointer)?];
        self.graph.decisive.push(count);
        Ok(self
            .graph
            .add_shared(Op::Offset(sign), ValueType::Pointer, inputs))
    }

    fn assignment(
        &mut self,
        whole: &Expression,
        operator: Option<&'static str>,
        operand: &Expression,
    ) -> Walked<NodeId> {
        let mut value = self.value(operand)?;
        let (target, offset) = (self.target(whole)?, whole.span.start);
        if let Some(operator) = operator {
            let old = self.read(&target)?;
            value = match &whole.ty {
                ty if ty.is_pointer() => self.moved(old, whole, operator, value)?,
                ty => {
                    // clang converts the operand to the type of the computation, except for a shift.
                    let computed = if matches!(operator, "<<" | ">>") {
                        ty
                    } else {
                        &operand.ty
                    };
                    let old = if computed.shape == ty.shape {
                        old
                    } else {
                        self.converted(old, ty, computed, offset)
                    };
                    self.graph.decisive.extend(
                        [old, value]
                            .iter()
                            .filter(|_| matches!(operator, "/" | "%")),
                    );
                    let result = self.operation(
                        whole,
                        Op::Binary(operator),
                        ValueType::of(computed),
                        vec![old, value],
                    );
                    if computed.shape == ty.shape {
                        result
                    } else {
                        self.converted(result, computed, ty, offset)
                    }
                }
            };
        }
        self.write(&target, value)?;
        Ok(value)
    }

    fn target<'e>(&mut self, whole: &'e Expression) -> Walked<Target<'e>> {
        let pointer = match &whole.kind {
            Kind::Lanes(vector, _) => {
                return Ok(Target {
                    whole,
                    ..self.target(vector)?
                });
            }
            Kind::Lane(vector, index) => {
                let mut target = self.target(vector)?;
                target.lanes.push(self.lane(whole, vector, index)?);
                return Ok(Target { whole, ..target });
            }
            _ if self.register(whole).is_some() => None,
            _ => Some(self.address(whole)?),
        };
        let lanes = Vec::new();
        Ok(Target {
            whole,
            memory: whole,
            pointer,
            lanes,
        })
    }

    /// The variable that `part` is in, if only its name reaches that.
    fn register(&self, part: &Expression) -> Option<VariableId> {
        match part.root()?.kind {
            Kind::Variable(id) if !self.code.variables[id].is_in_memory => Some(id),
            _ => None,
        }
    }

    fn lane(
        &mut self,
        lane: &Expression,
        vector: &Expression,
        index: &Expression,
    ) -> Walked<NodeId> {
        let index = self.value(index)?;
        let length = self.count(vector.ty.number().map_or(0, |number| number.lanes));
        self.check(
            lane,
            Test::Index {
                index,
                lane: 0,
                length,
            },
        );
        self.graph.decisive.push(index);
        Ok(self.site(lane, vec![index]))
    }

    fn address(&mut self, part: &Expression) -> Walked<NodeId> {
        let (op, inputs) = match &part.kind {
            Kind::Deref(pointer) => return self.value(pointer),
            Kind::Member(whole, _, offset) => (
                Op::Member(whole.ty.is_fixed.then_some(*offset)),
                vec![self.address(whole)?],
            ),
            Kind::Variable(id) => {
                let variable = &self.code.variables[*id];
                let origin = match self.origins.get(id) {
                    Some(origin) => *origin,
                    None if variable.space == Space::Constant => {
                        self.add_origin(*id, Space::Constant, variable.ty.has_holes, 0)?
                    }
                    None => return Err(self.used_too_early(part)),
                };
                self.origins.insert(*id, origin);
                (Op::Start(origin), Vec::new())
            }
            _ => {
                return Err(self
                    .code
                    .obstacle(part.span.start, "a pointer leads to a vector's lane"));
            }
        };
        Ok(self.graph.add_shared(op, ValueType::Pointer, inputs))
    }

    fn used_too_early(&self, variable: &Expression) -> Obstacle {
        self.code.obstacle(
            variable.span.start,
            "a variable is used in its own initializer",
        )
    }

    fn read(&mut self, target: &Target<'_>) -> Walked<NodeId> {
        let (whole, ty) = (target.whole, ValueType::of(&target.whole.ty));
        let stored = match (target.pointer, self.register(whole)) {
            (Some(pointer), _) => self.checked_access(target.memory, pointer, None),
            (_, Some(id)) => match self.state.values.get(&id) {
                Some(value) => *value,
                None if self.code.variables[id].space == Space::Constant => {
                    let Variable { value, ty, .. } = &self.code.variables[id];
                    self.graph.add(
                        value.map_or(Op::Unknown, Op::Whole),
                        ValueType::of(ty),
                        Vec::new(),
                    )
                }
                None => return Err(self.used_too_early(whole)),
            },
            _ => ALWAYS,
        };
        Ok(match target.pointer.is_none() && target.lanes.is_empty() {
            true => self.part(stored, whole),
            false => self
                .graph
                .add(Op::Unknown, ty, [&[stored], &target.lanes[..]].concat()),
        })
    }

    /// The member or the lanes `part` of a variable whose value is `all`.
    fn part(&mut self, all: NodeId, part: &Expression) -> NodeId {
        let (op, whole) = match &part.kind {
            Kind::Member(whole, _, offset) => (Op::Field(*offset), whole),
            Kind::Lanes(vector, names) => (Op::Lanes(names.clone()), vector),
            _ => return all,
        };
        let inputs = vec![self.part(all, whole)];
        // Two members at one offset of a union, or two bit-fields in one byte, are different values.
        match matches!(op, Op::Field(_)) {
            true => self.graph.add(op, ValueType::of(&part.ty), inputs),
            false => self.graph.add_shared(op, ValueType::of(&part.ty), inputs),
        }
    }

    fn write(&mut self, target: &Target<'_>, value: NodeId) -> Walked {
        let (whole, mut inputs) = (target.whole, [&[value], &target.lanes[..]].concat());
        if let Some(pointer) = target.pointer {
            let stored = self.graph.join(inputs);
            self.checked_access(target.memory, pointer, Some(stored));
        } else if let Some(id) = self.register(whole) {
            let Some(old) = self.state.values.get(&id).copied() else {
                return Err(self.used_too_early(whole));
            };
            inputs.push(old);
            let new = match whole.kind {
                Kind::Variable(_) => value,
                _ => self
                    .graph
                    .add(Op::Unknown, self.graph.nodes[old].ty, inputs),
            };
            self.state.values.insert(id, new);
            let (depth, offset) = (self.depths[&id], whole.span.start);
            self.graph.holders.push(Holder {
                pointer: new,
                depth,
                offset,
            });
        }
        Ok(())
    }

    /// The node of a check, which now also depends on `inputs` and on the path.
    pub(super) fn site(&mut self, place: &Expression, inputs: Vec<NodeId>) -> NodeId {
        let id = place.id;
        let node =
            (self.graph.sites.get(&id).copied()).unwrap_or_else(|| self.graph.join(Vec::new()));
        self.graph.sites.insert(id, node);
        self.graph.nodes[node]
            .inputs
            .extend(inputs.into_iter().chain([self.state.path]));
        node
    }

    pub(super) fn check(&mut self, place: &Expression, test: Test) {
        let (site, offset, path) = (place.id, place.span.start, self.state.path);
        self.graph.checks.push(Check {
            site,
            offset,
            path,
            test,
        });
    }

    fn checked_access(
        &mut self,
        place: &Expression,
        pointer: NodeId,
        stored: Option<NodeId>,
    ) -> NodeId {
        let (size, align, writes) = (self.size_of(&place.ty), place.ty.align, stored.is_some());
        if matches!(
            place.root(),
            Some(Expression {
                kind: Kind::Deref(_),
                ..
            })
        ) {
            self.check(
                place,
                Test::Memory {
                    pointer,
                    size,
                    align,
                    writes,
                },
            );
        }
        self.access(place, pointer, align, stored)
    }

    /// `place` is what is read or written, or the pointer that a built-in function is given.
    pub(super) fn access(
        &mut self,
        place: &Expression,
        pointer: NodeId,
        align: u64,
        stored: Option<NodeId>,
    ) -> NodeId {
        self.graph.accesses.push(Access {
            site: place.id,
            offset: place.span.start,
            pointer,
            align,
            stored,
            has_holes: (place.ty.pointer())
                .map_or(&place.ty, |(_, target)| target)
                .has_holes,
            is_built_in: place.ty.is_pointer(),
            is_through_union: place.is_through_union(),
        });
        self.site(place, vec![pointer])
    }
}

fn is_float(ty: &Type) -> bool {
    ty.number().is_some_and(|number| number.is_float())
}
