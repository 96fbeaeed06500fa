//! Whether a kernel is checked, and so gets a safe method.

use super::words::Words;
use crate::bounds::{self, Plan};
use crate::error::Result;
use crate::ir::code::Obstacle;
use crate::ir::kernels::{Kernel, Program, Takes};

/// The checks of a kernel, or why it has none.
pub(crate) type Verdict = std::result::Result<Plan, Obstacle>;

/// `known` is an obstacle that a later stage has found. The word `safe` makes any obstacle an error.
pub(super) fn decide(
    program: &Program,
    kernel: &Kernel,
    words: &Words,
    known: Option<&Obstacle>,
) -> Result<Verdict> {
    let refuse = |reason: &str| {
        let (place, reason) = (kernel.label.place.clone(), reason.into());
        Err(Obstacle { place, reason })
    };
    // The load could not tell an image's shape, and some drivers crash on such a sampler.
    let is_hidden = kernel.params.iter().any(|param| match param.takes {
        Takes::Image => !["image1d_", "image2d_", "image3d_"]
            .iter()
            .any(|start| param.type_name.starts_with(start)),
        Takes::Sampler => param.type_name != "sampler_t",
        _ => false,
    });
    let verdict = match (&program.code, known) {
        (None, _) => return Ok(refuse("`--unchecked` is given")),
        _ if words.is_unchecked => refuse("the word `unchecked` is given"),
        _ if words.of_function.iter().any(|(word, _)| word == "indirect") => {
            refuse("the word `indirect` is given")
        }
        (Some(Err(obstacle)), _) | (_, Some(obstacle)) => Err(obstacle.clone()),
        _ if is_hidden => refuse("a typedef hides the type of an image or a sampler"),
        (Some(Ok(code)), None) => match code
            .functions
            .iter()
            .position(|function| function.name == kernel.label.name)
        {
            Some(function) => bounds::analyse(code, function, kernel.required_group),
            None => refuse("the preprocessor gives no such kernel"),
        },
    };
    match verdict {
        Err(Obstacle { place, reason }) if words.is_safe => {
            let name = &kernel.label.name;
            Err(place.error(format!(
                "`{name}` is marked `safe`, but cannot be checked: {reason}"
            )))
        }
        verdict => Ok(verdict),
    }
}
