//! Adds the calls of built-in functions to the graph.

use super::built_ins::{self, BuiltIn};
use super::flow::{Walked, Walker};
use super::graph::{Barrier, NodeId, Op, PIXELS, Test, ValueType};
use crate::ir::code::{Expression, Kind, Sampling, Shape};

impl Walker<'_> {
    pub(super) fn built_in(
        &mut self,
        call: &Expression,
        name: &str,
        arguments: &[Expression],
    ) -> Walked<NodeId> {
        let (ty, offset) = (ValueType::of(&call.ty), call.span.start);
        let kind = built_ins::classify(name, arguments)
            .map_err(|reason| self.code.obstacle(offset, reason))?;
        let is_text = |argument: &&Expression| {
            kind == BuiltIn::Print && matches!(argument.kind, Kind::String(_))
        };
        let arguments = Vec::from_iter(
            arguments
                .iter()
                .filter(|argument| !is_text(argument))
                .map(built_ins::without_generic),
        );
        let mut inputs = self.arguments(arguments.iter().copied())?;
        let (all, stored) = (self.graph.join(inputs.clone()), self.graph.join(Vec::new()));
        for (index, argument) in arguments.iter().enumerate() {
            let (Some((_, target)), (reads, writes)) = (argument.ty.pointer(), kind.touches(index))
            else {
                continue;
            };
            // The function knows nothing of a typedef's alignment.
            let (mut pointer, mut size, mut align) =
                (inputs[index], self.size_of(target), target.named_align);
            if let BuiltIn::Vector {
                stride, is_aligned, ..
            } = kind
            {
                size = self.count(stride * target.size);
                pointer = self.graph.add_shared(
                    Op::Offset("+"),
                    ValueType::Pointer,
                    vec![pointer, inputs[index - 1], size],
                );
                if is_aligned {
                    (pointer, align) = (
                        self.graph
                            .add_shared(Op::Pun, ValueType::Pointer, vec![pointer]),
                        stride * target.size,
                    );
                }
            }
            if reads || writes {
                // Whether the function touches memory may depend on its other arguments.
                self.site(argument, vec![all]);
                inputs.extend(reads.then(|| self.access(argument, pointer, align, None)));
                inputs.extend(writes.then(|| self.access(argument, pointer, align, Some(stored))));
                self.check(
                    argument,
                    match kind {
                        BuiltIn::Copy => {
                            Test::Always("an asynchronous copy is checked element by element")
                        }
                        _ => Test::Memory {
                            pointer,
                            size,
                            align,
                            writes,
                        },
                    },
                );
            }
        }
        if let BuiltIn::Image { writes } = kind {
            if built_ins::reads_integers(name)
                && arguments[1].ty.shape == Shape::Sampler
                && matches!(self.graph.nodes[inputs[1]].op, Op::Whole(bits) if bits as u32 & Sampling::LINEAR != 0)
            {
                return Err(self
                    .code
                    .obstacle(offset, format!("`{name}` is given a linear filter")));
            }
            self.check_coordinates(call, &arguments, &inputs);
            let site = self.site(call, vec![all]);
            inputs.push(site);
            if let Shape::Image {
                is_read_write: true,
            } = arguments[0].ty.shape
            {
                match writes {
                    true => self.graph.nodes[PIXELS].inputs.push(site),
                    false => inputs.push(PIXELS),
                }
            }
        }
        if let Some(agreed) = kind.must_agree_on(name, inputs.len()) {
            self.note_barrier(call);
            self.graph.barriers.push(Barrier {
                name: Some(name.into()),
                offset,
                inputs: [&[self.state.path], &inputs[agreed]].concat(),
            });
        }
        if let BuiltIn::WorkItem { .. } = kind {
            self.graph.work_item_functions.insert(name.into());
        }
        let result = match kind {
            BuiltIn::Pure | BuiltIn::Unsettled | BuiltIn::Convert | BuiltIn::WorkItem { .. } => {
                let sides = ["get_image_width", "get_image_height", "get_image_depth"];
                let op = sides
                    .iter()
                    .position(|side| *side == name)
                    .map_or(Op::Call(name.into()), |axis| Op::Side(axis as u8));
                let node = self.graph.add_shared(op, ty, inputs);
                // A proof of no overflow covers one lane.
                if kind == BuiltIn::Unsettled && !call.ty.is_vector() {
                    self.graph.signed.push((call.id, node, self.state.path));
                } else if kind == (BuiltIn::WorkItem { varies: true }) {
                    self.graph
                        .varying
                        .entry(node)
                        .or_insert((format!("`{name}`"), offset));
                }
                node
            }
            // The group gets one result, whatever its work-items have passed.
            BuiltIn::Together { varies: false } | BuiltIn::Broadcast { varies: false } => {
                self.graph.add(Op::Unknown, ty, Vec::new())
            }
            BuiltIn::Out | BuiltIn::Vector { .. } => self.graph.add(Op::Unknown, ty, inputs),
            // Each work-item tests other elements, so no barrier may depend on those tests.
            BuiltIn::Copy => self.graph.add(Op::Unknown, ty, vec![all]),
            _ => {
                inputs.push(self.varying(format!("`{name}`"), offset));
                self.graph.add(Op::Unknown, ty, inputs)
            }
        };
        // A compare-exchange stores what it has found, which differs between work-items.
        self.graph.nodes[stored].inputs.push(match kind {
            BuiltIn::Atomic { .. } => result,
            _ => all,
        });
        if let BuiltIn::Together { .. } | BuiltIn::Broadcast { .. } = kind {
            self.graph.exchanges.push((call.id, result, all));
        }
        Ok(result)
    }

    fn check_coordinates(
        &mut self,
        call: &Expression,
        arguments: &[&Expression],
        values: &[NodeId],
    ) {
        let has_sampler = arguments[1].ty.shape == Shape::Sampler;
        let index = values[1 + usize::from(has_sampler)];
        let is_float = self.graph.nodes[index].is_float();
        let sampling = match self.graph.nodes[values[1]].op {
            _ if !has_sampler => Sampling::UNCLAMPED,
            Op::Whole(bits) => bits as u32,
            _ => return self.check(call, Test::Clamps(values[1])),
        };
        let wraps = Sampling::REPEATS | Sampling::NORMALIZED;
        if sampling & (Sampling::UNCLAMPED | Sampling::REPEATS) == 0
            || is_float && sampling & wraps == wraps
        {
            return self.check(call, Test::Passes);
        } else if is_float {
            return self.check(
                call,
                Test::Always("the sampler does not clamp the coordinates"),
            );
        }
        for lane in 0..built_ins::axes(&arguments[0].ty).len() as u64 {
            let length =
                self.graph
                    .add_shared(Op::Side(lane as u8), super::sizes::SIZE, vec![values[0]]);
            self.check(
                call,
                Test::Index {
                    index,
                    lane,
                    length,
                },
            );
        }
    }
}
