//! Follows a kernel's statements and calls, and builds its graph.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use super::graph::{ALWAYS, Graph, Holder, NodeId, Op, Origin, Repetition, ValueType};
use super::meetings::{Meetings, Parting, Point};
use crate::ir::code::{
    Code, Definition, Expression, FunctionId, Kind, Loop, Obstacle, Shape, Space, Statement,
    StatementKind, Variable, VariableId,
};

/// Calls can multiply a kernel's size many times over.
const MAX_NODES: usize = 1 << 21;
/// How deep statements, expressions and calls may nest together, so that each stage's stack holds them.
const MAX_NESTING: usize = 6000;

pub(super) type Walked<T = ()> = Result<T, Obstacle>;

/// What holds at one point of the code.
#[derive(Clone, Default)]
pub(super) struct State {
    /// The variables that only their names reach.
    pub values: BTreeMap<VariableId, NodeId>,
    pub path: NodeId,
    pub is_unreachable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Jump {
    Break,
    Continue,
    Return,
}

/// A way that leads to the target of a jump.
pub(super) struct Way {
    pub state: State,
    /// Where it leaves the text, if a statement stands for that.
    pub end: Option<Point>,
}

/// Stands among the variables for what a function returns, or a choice gives.
pub(super) const RESULT: VariableId = usize::MAX;

pub(super) struct Walker<'a> {
    pub code: &'a Code,
    pub graph: Graph,
    pub state: State,
    /// The index of the origin of each variable that is in memory.
    pub origins: HashMap<VariableId, usize>,
    /// How many blocks deep each variable is declared.
    pub depths: HashMap<VariableId, usize>,
    pub meetings: Meetings,
    /// The jumps whose targets have not been reached yet.
    pub jumps: Vec<(Jump, Way)>,
    depth: usize,
    nesting: usize,
    /// The calls that have not returned, each with the depth of its caller.
    calls: Vec<(FunctionId, usize)>,
}

pub(super) fn walk(code: &Code, kernel: FunctionId) -> Walked<(Graph, Meetings)> {
    let mut walker = Walker {
        code,
        graph: Graph::new(),
        state: State::default(),
        origins: HashMap::new(),
        depths: HashMap::new(),
        meetings: Meetings::default(),
        jumps: Vec::new(),
        depth: 0,
        nesting: 0,
        calls: Vec::new(),
    };
    let params = walker.definition(kernel)?.params.iter().enumerate();
    let arguments = params
        .map(|(index, param)| walker.argument(index, *param))
        .collect::<Walked<_>>()?;
    walker.call(kernel, arguments, None)?;
    walker.meetings.place(&mut walker.graph);
    Ok((walker.graph, walker.meetings))
}

impl<'a> Walker<'a> {
    fn definition(&self, function: FunctionId) -> Walked<&'a Definition> {
        self.code.functions[function]
            .definition
            .as_ref()
            .map_err(Obstacle::clone)
    }

    fn argument(&mut self, index: usize, param: VariableId) -> Walked<NodeId> {
        let Variable { ty, span, name, .. } = &self.code.variables[param];
        Ok(match ty.pointer() {
            Some((_, target))
                if !target.size.is_multiple_of(target.align)
                    || (self.code.text[span.clone()]
                        .split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
                    .any(|word| word == "static") =>
            {
                let reason = format!("the type of `{name}` promises an alignment or a length");
                return Err(self.code.obstacle(span.start, reason));
            }
            Some((space, target)) => {
                let origin = self.add_origin(param, space, target.has_holes, 0)?;
                self.graph.origins[origin].argument = Some(index);
                self.graph
                    .add(Op::Start(origin), ValueType::Pointer, Vec::new())
            }
            None => self
                .graph
                .add(Op::Argument(index), ValueType::of(ty), Vec::new()),
        })
    }

    pub fn add_origin(
        &mut self,
        variable: VariableId,
        space: Space,
        has_holes: bool,
        depth: usize,
    ) -> Walked<usize> {
        let (node, size) = (self.graph.join(Vec::new()), self.size_in(variable, 0)?);
        self.graph.origins.push(Origin {
            variable,
            node,
            size,
            space,
            has_holes,
            is_spoiled: false,
            argument: None,
            depth,
        });
        Ok(self.graph.origins.len() - 1)
    }

    /// Only the kernel itself has no `call`.
    pub fn call(
        &mut self,
        function: FunctionId,
        arguments: Vec<NodeId>,
        call: Option<&Expression>,
    ) -> Walked<NodeId> {
        let offset = call.map_or(0, |call| call.span.start);
        if self.calls.iter().any(|(caller, _)| *caller == function) {
            return Err(self.code.obstacle(offset, "a function calls itself"));
        } else if self.graph.nodes.len() > MAX_NODES {
            let reason =
                format!("with its calls, the kernel computes more than {MAX_NODES} values");
            return Err(self.code.obstacle(offset, reason));
        }
        let definition = self.definition(function)?;
        self.calls.push((function, self.depth));
        self.depth += 1;
        let (callers_values, fork) = (mem::take(&mut self.state.values), self.fork());
        for (param, argument) in definition.params.iter().zip(arguments) {
            self.declare(*param, argument)?;
        }
        let barriers = self.graph.barriers.len();
        self.statement(&definition.body)?;
        // The checked source returns zeros where a `return` is missing.
        let zero =
            self.graph
                .add_shared(Op::Whole(0), ValueType::of(&definition.result), Vec::new());
        self.state.values = BTreeMap::from([(RESULT, zero)]);
        let text = self.land_after(&definition.body, Jump::Return, fork);
        let points = vec![(Point::Body(definition.body.span.start), self.state.path)];
        self.meetings.partings.push(Parting { text, points });
        if let Some(call) = call.filter(|_| self.graph.barriers.len() > barriers) {
            self.note_barrier(call);
        }
        let result = self.state.values[&RESULT];
        self.state.values = callers_values;
        self.depth -= 1;
        self.calls.pop();
        Ok(result)
    }

    /// Notes that `call` is a barrier, or leads to one.
    pub fn note_barrier(&mut self, call: &Expression) {
        self.meetings.barriers.insert(call.span.end - 1);
    }

    fn declare(&mut self, id: VariableId, value: NodeId) -> Walked {
        let variable = &self.code.variables[id];
        self.depths.insert(id, self.depth);
        if variable.is_in_memory {
            let depth = if variable.space == Space::Private {
                self.depth
            } else {
                0
            };
            let origin = self.add_origin(id, variable.space, variable.ty.has_holes, depth)?;
            self.graph.nodes[self.graph.origins[origin].node]
                .inputs
                .push(value);
            self.origins.insert(id, origin);
        } else {
            self.state.values.insert(id, value);
        }
        Ok(())
    }

    /// Walks what starts at `offset`, one level further in.
    pub fn nested<T>(
        &mut self,
        offset: usize,
        walk: impl FnOnce(&mut Self) -> Walked<T>,
    ) -> Walked<T> {
        if self.nesting == MAX_NESTING {
            let reason =
                format!("with its calls, the kernel nests deeper than {MAX_NESTING} levels");
            return Err(self.code.obstacle(offset, reason));
        }
        self.nesting += 1;
        let walked = walk(self);
        self.nesting -= 1;
        walked
    }

    fn statement(&mut self, statement: &Statement) -> Walked {
        self.nested(statement.span.start, |walker| walker.follow(statement))
    }

    fn follow(&mut self, statement: &Statement) -> Walked {
        let offset = statement.span.start;
        match &statement.kind {
            StatementKind::Block(statements) => self.in_block(|walker| {
                statements
                    .iter()
                    .try_for_each(|inner| walker.statement(inner))
            })?,
            StatementKind::Expression(expression) => _ = self.value(expression)?,
            StatementKind::Declaration(variables) => {
                for (id, value) in variables {
                    self.local_variable(*id, value.as_ref())?;
                }
            }
            StatementKind::If(condition, then, otherwise) => {
                let arms = then.span.start..statement.span.end;
                self.branch(
                    condition,
                    (arms, Point::after(statement)),
                    |walker, holds| {
                        let arm = if holds {
                            Some(then)
                        } else {
                            otherwise.as_ref()
                        };
                        arm.map_or(Ok(()), |arm| walker.statement(arm))?;
                        Ok(arm.map(|arm| Point::after(arm)))
                    },
                )?;
            }
            StatementKind::Loop(repeated) => {
                self.in_block(|walker| walker.repeat(repeated, statement))?
            }
            StatementKind::Switch(selector, cases) => {
                self.meetings
                    .switches
                    .push(selector.span.end + 1..statement.span.end);
                self.in_block(|walker| walker.switch(selector, cases))?
            }
            StatementKind::Break => self.jump(Jump::Break, Some(Point::before(statement))),
            StatementKind::Continue => self.jump(Jump::Continue, Some(Point::before(statement))),
            StatementKind::Return(None) if self.returns_a_value()? => {
                return Err(self.code.obstacle(offset, "this `return` lacks its value"));
            }
            StatementKind::Return(value) => {
                let pointer = value
                    .as_ref()
                    .map_or(Ok(ALWAYS), |value| self.value(value))?;
                let depth = self.calls.last().map_or(0, |(_, depth)| *depth);
                self.graph.holders.push(Holder {
                    pointer,
                    depth,
                    offset,
                });
                self.graph.decisive.push(pointer);
                let returned = State {
                    values: BTreeMap::from([(RESULT, pointer)]),
                    ..self.state
                };
                self.start_jump(Jump::Return, returned, Some(Point::before(statement)));
                self.state.is_unreachable = true;
            }
        }
        Ok(())
    }

    fn returns_a_value(&self) -> Walked<bool> {
        let (function, _) = self.calls[self.calls.len() - 1];
        Ok(self.definition(function)?.result.shape != Shape::Void)
    }

    fn in_block(&mut self, inside: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.depth += 1;
        inside(self)?;
        self.depth -= 1;
        self.state
            .values
            .retain(|id, _| self.depths.get(id).is_none_or(|depth| *depth <= self.depth));
        Ok(())
    }

    fn local_variable(&mut self, id: VariableId, value: Option<&Expression>) -> Walked {
        let variable = &self.code.variables[id];
        if variable.space == Space::Local && self.calls.len() > 1 {
            let reason = "a kernel with `local` variables is called by another";
            return Err(self.code.obstacle(variable.span.start, reason));
        }
        self.origins.remove(&id);
        let ty = ValueType::of(&variable.ty);
        let value = match value {
            Some(Expression {
                kind: Kind::String(_),
                ..
            }) if variable.ty.is_array() => ALWAYS,
            Some(value) => self.value(value)?,
            None if variable.ty.shape == Shape::Sampler => {
                return Err(self
                    .code
                    .obstacle(variable.span.start, "a sampler has no value"));
            }
            None if variable.space == Space::Private => {
                self.graph.add_shared(Op::Whole(0), ty, Vec::new())
            }
            None => self.graph.add(
                variable.value.map_or(Op::Unknown, Op::Whole),
                ty,
                Vec::new(),
            ),
        };
        self.declare(id, value)
    }

    fn switch(&mut self, selector: &Expression, cases: &[(bool, Statement)]) -> Walked {
        let selector = self.value(selector)?;
        let (fork, chosen) = (self.fork(), self.graph.join(vec![selector]));
        self.state.path = self.graph.extend_path(fork.path, chosen, true);
        let at_label = self.state.clone();
        // No label may fit.
        self.jump(Jump::Break, None);
        for (has_label, statement) in cases {
            if *has_label {
                let ways = vec![mem::take(&mut self.state), at_label.clone()];
                self.merge(ways, fork);
            }
            self.statement(statement)?;
        }
        self.land(Jump::Break, fork);
        Ok(())
    }

    fn repeat(&mut self, repeated: &Loop, whole: &Statement) -> Walked {
        repeated
            .start
            .iter()
            .try_for_each(|start| self.statement(start))?;
        let (offset, start, fork) = (whole.span.start, self.state.path, self.fork());
        let mut carried = Vec::new();
        for id in &repeated.assigned {
            if let Some(value) = self.state.values.get_mut(id) {
                let ty = self.graph.nodes[*value].ty;
                *value = self.graph.add(Op::Carried([start; 2]), ty, vec![*value]);
                carried.push((*id, *value));
            }
        }
        let goes_on = self.graph.join(Vec::new());
        self.graph.loops.push(Repetition { offset, goes_on });
        self.state.path = self.graph.extend_path(start, goes_on, true);
        let top = self.state.path;

        self.test(repeated.condition.as_ref().filter(|_| repeated.tests_first))?;
        // After a bad access, the checked source may leave the loop here.
        self.leave_loop(self.state.path);
        let body = self.fork();
        self.statement(&repeated.body)?;
        self.land_after(&repeated.body, Jump::Continue, body);
        repeated
            .step
            .iter()
            .try_for_each(|step| self.value(step).map(drop))?;
        self.test(
            repeated
                .condition
                .as_ref()
                .filter(|_| !repeated.tests_first),
        )?;

        self.graph.nodes[goes_on].inputs = self.graph.conditions(self.state.path, top);
        for (id, node) in &carried {
            let node = &mut self.graph.nodes[*node];
            node.op = Op::Carried([start, self.state.path]);
            node.inputs.push(self.state.values[id]);
        }
        self.state.is_unreachable = true;
        let mut points = self.land(Jump::Break, fork);
        points.extend(repeated.condition.iter().map(|test| (Point::on(test), top)));
        points.push((Point::Body(repeated.body.span.start), top));
        points.push((Point::after(whole), self.state.path));
        let first_clause = (repeated.start.iter()).fold(offset, |_, clause| clause.span.end);
        let text = first_clause + 1..whole.span.end;
        self.meetings.partings.push(Parting { text, points });
        // Work-items that leave after different turns take different values with them.
        for (id, _) in carried {
            let (value, path) = (self.state.values[&id], self.state.path);
            let merged = self.graph.add(
                Op::Merge(vec![path]),
                self.graph.nodes[value].ty,
                vec![value, goes_on],
            );
            self.state.values.insert(id, merged);
        }
        Ok(())
    }

    /// Leaves a loop unless its condition holds.
    fn test(&mut self, condition: Option<&Expression>) -> Walked {
        if let Some(condition) = condition {
            let condition = self.truth(condition)?;
            let path = self.graph.extend_path(self.state.path, condition, false);
            self.leave_loop(path);
            self.state.path = self.graph.extend_path(self.state.path, condition, true);
        }
        Ok(())
    }

    /// Adds a way out of a loop that no statement stands for.
    fn leave_loop(&mut self, path: NodeId) {
        let leaving = State {
            path,
            ..self.state.clone()
        };
        self.start_jump(Jump::Break, leaving, None);
    }
}
