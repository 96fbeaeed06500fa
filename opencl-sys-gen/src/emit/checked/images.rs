//! Reads and writes of images. A read needs no test if its sampler clamps.

use std::fmt::Write;

use super::printer::{About, Block, Printer};
use crate::bounds::built_ins::{axes, reads_integers};
use crate::ir::code::{Expression, Kind, Sampling, Shape};

/// A linear filter also reads the neighbours of a pixel at the edge. These stand in for one that does not
/// clamp, and the runtime does the same for an argument.
pub(super) const SAMPLERS: [(&str, &str); 2] = [
    (
        "clrt_linear",
        "CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR",
    ),
    (
        "clrt_linear_normalized",
        "CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR",
    ),
];

impl Printer<'_> {
    /// A sampler that is written as `text`, which is its flags or its name.
    pub(super) fn sampler(&mut self, text: &str, Sampling(bits): Sampling) -> String {
        let (name, flags) = SAMPLERS[usize::from(bits & Sampling::NORMALIZED != 0)];
        if bits & Sampling::UNCLAMPED == 0 || bits & Sampling::LINEAR == 0 {
            return text.into();
        }
        self.shared.needs_samplers = true;
        if text.contains("CLK_") { flags } else { name }.into()
    }

    /// The text of a sampler's [`Sampling`] bits.
    pub(super) fn sampling(&self, sampler: &Expression) -> String {
        match &sampler.kind {
            Kind::Sampler(Sampling(bits)) => bits.to_string(),
            Kind::Variable(id) => self.samplers[id].clone(),
            _ => unreachable!("the parser has refused any other sampler"),
        }
    }

    pub(super) fn image(
        &mut self,
        block: &mut Block,
        call: &Expression,
        name: &str,
        arguments: &[&Expression],
        writes: bool,
    ) -> String {
        let image = self.value(arguments[0]);
        let sampler = arguments
            .get(1)
            .filter(|second| second.ty.shape == Shape::Sampler);
        let position = arguments[1 + usize::from(sampler.is_some())];
        let at = self.bind(block, position);
        // Work-items can race for a pixel as for any other memory.
        let may_race =
            matches!(arguments[0].ty.shape, Shape::Image { is_read_write } if is_read_write);
        if may_race && !writes && self.plan.has_barrier {
            _ = write!(block.0, "{at} += clrt_own_offset; ");
        }
        let is_float = position.ty.number().is_some_and(|number| number.is_float());
        let pixel = if writes {
            format!(", {}", self.bind(block, arguments[2]))
        } else {
            String::new()
        };
        let sampling = sampler.map_or(Sampling::UNCLAMPED.to_string(), |sampler| {
            self.sampling(sampler)
        });
        // The compiler decides each of these conditions, unless the sampler is an argument.
        let has = |bits: u32| format!("({sampling} & {bits})");
        let may_have = |bits: u32| {
            sampling
                .parse::<u32>()
                .ok()
                .is_none_or(|known| known & bits != 0)
        };
        let (is_normalized, repeats) = (has(Sampling::NORMALIZED), has(Sampling::REPEATS));

        let sampler = sampler.map(|sampler| self.value(sampler) + ", ");
        let value = format!(
            "{name}({image}, {}{at}{pixel})",
            sampler.as_deref().unwrap_or_default()
        );
        let mut clamps = format!("!{}", has(Sampling::UNCLAMPED | Sampling::REPEATS));
        if is_float {
            // A driver converts the coordinates to integers, so they must fit one.
            let limit = format!("({is_normalized} && !{repeats} ? 4096.0f : 1e9f)");
            _ = write!(block.0, "{at} = fmin(fmax({at}, -{limit}), {limit}); ");
            clamps += &format!(" || ({repeats} && {is_normalized})");
        }
        let may_filter = reads_integers(name) && may_have(Sampling::LINEAR);
        if !may_have(Sampling::UNCLAMPED | Sampling::REPEATS) && !reads_integers(name) {
            return value;
        }

        let mut tests = Vec::new();
        // A sampler always clamps the layer.
        let axes = axes(&arguments[0].ty).iter().enumerate();
        for (axis, (unit, size)) in
            axes.filter(|(_, (unit, _))| sampler.is_none() || *unit != "layer")
        {
            let mut index = if position.ty.is_vector() {
                format!("{at}.s{axis}")
            } else {
                at.clone()
            };
            if is_float {
                index = format!("(int)floor({index} * ({is_normalized} ? {size}({image}) : 1))");
            }
            let about = About {
                writes,
                unit,
                name: Some(&image),
            };
            tests.push(self.test(
                "clrt_has_int",
                call,
                about,
                &format!("{index}, {size}({image})"),
            ));
        }
        if sampler.is_some() {
            tests = vec![format!("({clamps} || ({}))", tests.join(" && "))];
        }
        tests.extend(reads_integers(name).then(|| format!("clrt_holds_integers({image})")));
        tests.extend(may_filter.then(|| format!("!{}", has(Sampling::LINEAR))));
        self.call_if(block, &call.ty, &tests, &value)
    }
}
