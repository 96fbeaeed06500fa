//! Calls of built-in functions.

use std::fmt::Write;

use super::pointers::{pointer_type, qualifier, space_of};
use super::printer::{Block, Printer};
use super::values::within;
use crate::bounds::built_ins::{BuiltIn, classify, without_generic};
use crate::ir::code::{Expression, Shape, Space, Type};

impl Printer<'_> {
    pub(super) fn built_in(
        &mut self,
        call: &Expression,
        name: &str,
        arguments: &[Expression],
    ) -> String {
        let Ok(kind) = classify(name, arguments) else {
            unreachable!("the analysis has refused this call")
        };
        let (arguments, mut block) = (
            Vec::from_iter(arguments.iter().map(without_generic)),
            Block::default(),
        );
        let value = match kind {
            BuiltIn::WorkItem { .. }
                if self.plan.reads_range && !matches!(name, "get_global_id" | "get_work_dim") =>
            {
                format!("clrt_{name}(clrt, {})", self.value(arguments[0]))
            }
            BuiltIn::Pure | BuiltIn::WorkItem { .. } | BuiltIn::Print => {
                return self.plain_call(name, &arguments);
            }
            BuiltIn::Together { .. } => self.plain_call(name, &arguments),
            BuiltIn::Unsettled => {
                let value = self.plain_call(name, &arguments);
                let is_signed = arguments[0]
                    .ty
                    .number()
                    .is_some_and(|number| number.is_signed());
                match (
                    name.starts_with("bitfield") || is_signed,
                    self.plan.proof.exact.contains(&call.id),
                ) {
                    (false, _) => return value,
                    (_, is_exact) => self.settled(&mut block, &call.ty, &value, is_exact),
                }
            }
            // A driver's saturating conversion may be a plain one for NaN.
            BuiltIn::Convert if name.contains("_sat") => {
                let (kept, ty) = (
                    self.bind(&mut block, arguments[0]),
                    self.type_name(&arguments[0].ty),
                );
                format!("{name}({kept} == {kept} ? {kept} : ({ty})(0))")
            }
            BuiltIn::Convert => {
                let (value, numbers) = (
                    self.value(arguments[0]),
                    arguments[0].ty.number().zip(call.ty.number()),
                );
                format!(
                    "{name}({})",
                    numbers.map_or(value.clone(), |(from, to)| within(&value, from, to))
                )
            }
            BuiltIn::Broadcast { varies } => {
                let mut text = format!("{name}({}", self.value(arguments[0]));
                for (axis, id) in arguments[1..].iter().enumerate() {
                    let size = if varies {
                        "get_sub_group_size()".into()
                    } else {
                        format!("get_local_size({axis})")
                    };
                    _ = write!(text, ", ({}){} % {size}", id.ty.name, self.operand(id));
                }
                text + ")"
            }
            BuiltIn::Wait | BuiltIn::Prefetch => {
                arguments
                    .iter()
                    .for_each(|argument| _ = self.bind(&mut block, argument));
                if kind == BuiltIn::Wait {
                    "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
                } else {
                    "(void)0"
                }
                .into()
            }
            BuiltIn::Copy => self.copy(&mut block, &arguments),
            BuiltIn::Image { writes } => self.image(&mut block, call, name, &arguments, writes),
            BuiltIn::Out | BuiltIn::Atomic { .. } | BuiltIn::Vector { .. } => {
                self.with_pointers_checked(&mut block, call, name, kind, &arguments)
            }
        };
        let is_barrier = matches!(kind, BuiltIn::Wait | BuiltIn::Together { .. });
        if is_barrier && call.ty.shape == Shape::Void && !self.plan.meetings.points.is_empty() {
            return block.giving(&format!("{value}, clrt_pad"));
        } else if self.plan.polls.contains(&call.id) {
            let kept = self.keep(&mut block, &call.ty.name, &value);
            let unless = self.unless_none_can_fail();
            // This may be the group's only look at the record before a loop, so it is never put off.
            let has_failed =
                "clrt->first.site || (!get_local_id(0) && atomic_or(&clrt->record->site, 0))";
            let poll = format!("clrt->halts |= {unless}work_group_any({has_failed}); {kept}");
            return block.giving(&format!("({{ {poll}; }})"));
        }
        block.giving(&value)
    }

    fn plain_call(&mut self, name: &str, arguments: &[&Expression]) -> String {
        let mut values = Vec::from_iter(arguments.iter().map(|argument| self.value(argument)));
        // Oclgrind gets these wrong for a vector with a scalar limit.
        if matches!(name, "min" | "max" | "clamp")
            && arguments[0].ty.is_vector()
            && !arguments[1].ty.is_vector()
        {
            for value in &mut values[1..] {
                *value = format!("({})({value})", arguments[0].ty.name);
            }
        }
        // `as_T` is a macro, which the commas of a compound literal would confuse.
        match name.starts_with("as_") {
            true => format!("{name}(({}))", values.concat()),
            false => format!("{name}({})", values.join(", ")),
        }
    }

    /// A value about which the compiler can assume nothing, unless the launch has proved that it `is_exact`.
    fn settled(&mut self, block: &mut Block, ty: &Type, value: &str, is_exact: bool) -> String {
        let kept = self.keep(
            block,
            &format!(
                "{}volatile {}",
                if is_exact { "clrt_" } else { "" },
                ty.name
            ),
            value,
        );
        let unless_proved = if is_exact {
            format!("clrt_proved ? {kept} : ")
        } else {
            String::new()
        };
        self.keep(
            block,
            &ty.name,
            &format!("{unless_proved}*clrt_hide(&{kept})"),
        )
    }

    /// Makes `call` if its tests pass. Otherwise the result is zero.
    pub(super) fn call_if(
        &mut self,
        block: &mut Block,
        ty: &Type,
        tests: &[String],
        call: &str,
    ) -> String {
        let kept = (ty.shape != Shape::Void).then(|| self.keep(block, &self.type_name(ty), "0"));
        let assigned = kept
            .as_ref()
            .map_or(String::new(), |kept| format!("{kept} = "));
        _ = write!(block.0, "if ({}) {assigned}{call}; ", tests.join(" && "));
        kept.unwrap_or("(void)0".into())
    }

    fn with_pointers_checked(
        &mut self,
        block: &mut Block,
        call: &Expression,
        name: &str,
        kind: BuiltIn,
        arguments: &[&Expression],
    ) -> String {
        let mut values =
            Vec::from_iter(arguments.iter().map(|argument| self.bind(block, argument)));
        let (mut tests, mut is_volatile) = (Vec::new(), false);
        let is_load = matches!(kind, BuiltIn::Vector { writes: false, .. });
        for (index, argument) in arguments.iter().enumerate() {
            let Some((space, target)) = argument.ty.pointer() else {
                continue;
            };
            let (pointer, mut size) = (values[index].clone(), self.stride_of(target));
            let mut align = if self.plan.punned.contains(&argument.id) {
                size.clone()
            } else {
                "1".into()
            };
            if let BuiltIn::Vector {
                stride, is_aligned, ..
            } = kind
            {
                size = format!("{stride} * {size}");
                align = if is_aligned { size.clone() } else { align };
                let steps = std::mem::replace(&mut values[index - 1], "0".into());
                _ = write!(block.0, "{pointer}.at += {steps} * {size}; ");
            }
            if self.plan.racing.contains(&argument.id) && is_load {
                _ = write!(block.0, "{pointer}.at += clrt_own_offset; ");
            }
            tests.push(self.fits(
                argument,
                (&pointer, space),
                &size,
                &align,
                kind.touches(index).1,
            ));
            values[index] = raw(&pointer, space, &target.name);
            is_volatile |= self.plan.volatile.contains(&argument.id);
        }
        let result = self.call_if(
            block,
            &call.ty,
            &tests,
            &format!("{name}({})", values.join(", ")),
        );
        match is_load {
            true if is_volatile => self.settled(block, &call.ty, &result, false),
            true if self.plan.has_barrier => format!("clrt_keep({}, {result})", call.ty.name),
            _ => result,
        }
    }

    /// An asynchronous copy, as a loop that the group shares. Its wait is a barrier.
    fn copy(&mut self, block: &mut Block, arguments: &[&Expression]) -> String {
        let values = Vec::from_iter(arguments.iter().map(|argument| self.bind(block, argument)));
        let stride = if values.len() == 5 { &values[3] } else { "1" };
        let first = "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))";
        let step = "get_local_size(0) * get_local_size(1) * get_local_size(2)";
        _ = write!(
            block.0,
            "for (size_t clrt_i = {first}; clrt_i < {}; clrt_i += {step}) {{ ",
            values[2]
        );
        let [(can_read, from), (can_write, to)] = [1, 0].map(|index| {
            let (argument, space) = (arguments[index], space_of(arguments[index]));
            let count = if space == Space::Local {
                "clrt_i".into()
            } else {
                format!("clrt_i * {stride}")
            };
            let pointer = self.keep(
                block,
                pointer_type(space),
                &self.moved(argument, &values[index], "+", &count),
            );
            let size = self.stride(argument);
            let test = self.fits(argument, (&pointer, space), &size, &size, index == 0);
            // Nothing may have written the local memory.
            let volatile = if index == 1 && space == Space::Local {
                "volatile "
            } else {
                ""
            };
            let ty = argument.ty.pointer().map_or("", |(_, target)| &target.name);
            // A vector of three is copied as one of four.
            let ty = ty.replace('3', "4");
            (test, raw(&pointer, space, &format!("{volatile}{ty}")))
        });
        _ = write!(
            block.0,
            "if ({can_read} && {can_write}) *{to} = *{from}; else break; }} "
        );
        values[values.len() - 1].clone()
    }
}

/// The C pointer of a checked one, which is in a temporary.
fn raw(pointer: &str, space: Space, target: &str) -> String {
    format!(
        "({}{target} *)({pointer}.base + {pointer}.at)",
        qualifier(space)
    )
}
