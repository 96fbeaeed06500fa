//! Which names of the slice form belong to core OpenCL, and since when.

use std::collections::HashMap;

use super::Api;
use super::availability::Presence;
use crate::emit::CoreName;
use crate::error::Result;
use crate::exports::{Definition, Modules};
use crate::ir::{Ir, Item, Origin};

/// The names that `api` itself holds.
pub(super) fn of(ir: &Ir, api: &Api) -> Result<Vec<CoreName>> {
    let mut names = of_guards(ir, api)?;
    names.extend(api.values.core_newtypes(&api.availability));
    for (function, outcome) in api.functions.iter().filter(|(function, _)| function.root) {
        let forms = outcome.forms().iter();
        let present = forms.filter(|form| api.availability.of(&form.deps) == Presence::Present);
        names.extend(present.filter_map(|form| {
            CoreName::new(
                &format!("api::{}", form.module),
                &form.name,
                &function.origin,
            )
        }));
    }
    Ok(names)
}

/// A guard's type goes with the C type that is its search alias. What has none, such as `Error`,
/// belongs to every version.
fn of_guards(ir: &Ir, api: &Api) -> Result<Vec<CoreName>> {
    let origins: HashMap<&str, &Origin> = ir.types.iter().map(|t| (t.name(), t.origin())).collect();
    let modules = Modules::read(&api.guards.files, "mod.rs")?;
    let exports = modules.exports(&[]);
    let in_every_build = exports.iter().filter(|export| export.cfgs.is_empty());
    let names = in_every_build.filter_map(|export| {
        let alias = match export.definition {
            Definition::Item(item) => item.aliases.first(),
            _ => None,
        };
        match alias {
            Some(c_name) => CoreName::new("guards", &export.name, origins.get(c_name.as_str())?),
            None => Some(CoreName::in_every_version("guards", &export.name)),
        }
    });
    Ok(names.collect())
}
