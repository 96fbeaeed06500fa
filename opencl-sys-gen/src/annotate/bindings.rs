//! Makes all decisions for a crate, or for a file of `extend`.
//!
//! Each function, type and key is first built as if the selection had all that its annotation
//! names. What needs something absent is then left out, which is all it takes to serve any version,
//! choice of extensions or release.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::availability::{Availability, Builds};
use super::context::Context;
use super::coverage::{self, Coverage};
use super::deps::ItemDeps;
use super::fit::Fit;
use super::forms::{Form, Outcome};
use super::guards::Guards;
use super::input::{Input, Request};
use super::raw_form::StatusIn;
use super::tables::{self, StatusTable, Table};
use super::values::{Kind, Value, Values};
use crate::error::{Error, Result};
use crate::ir::{Constant, Function, Ir, Origin};

/// The modules that `api` has in any case.
const MODULES: [&str; 6] = ["ext", "facts", "info", "mod", "types", "undeprecated"];

/// All that the emit stage prints. For `extend`, the slice form has only what the base crate lacks.
pub(crate) struct Bindings {
    /// The raw form.
    pub ir: Ir,
    /// The types that the dispatch table needs. A provisional one is there in every build.
    pub in_table: HashSet<String>,
    /// Where each added function that has a status reports it, by its C name.
    pub statuses: HashMap<String, StatusIn>,
    pub forms: Vec<Form>,
    /// The modules of the forms that are in no table.
    pub topics: BTreeSet<String>,
    pub tables: Vec<Table>,
    pub status_tables: Vec<StatusTable>,
    pub values: Vec<Value>,
    /// What guards use and the selection lacks.
    pub private_constants: Vec<Constant>,
    pub guards: Guards,
    /// For a crate, the guards' public names, each with the origin that it goes by.
    pub public_guards: Vec<(String, Origin)>,
    /// For `extend`, the paths below `api` of the guards whose names are added C names too.
    pub hidden_guards: Vec<String>,
    coverage: Coverage,
    pub warnings: Vec<String>,
}

pub(crate) fn annotate(source: &Ir, request: &Request) -> Result<Bindings> {
    let (bindings, availability) = decide(source, request)?;
    bindings.guards.check_imports(&availability)?;
    Ok(bindings)
}

/// Works even if a guard imports a function that has no slice form, since the report says why.
pub(crate) fn coverage(source: &Ir, request: &Request) -> Result<Coverage> {
    Ok(decide(source, request)?.0.coverage)
}

fn decide(source: &Ir, request: &Request) -> Result<(Bindings, Availability)> {
    let input = Input::new(source, request)?;
    let guards = Guards::read(&input)?;
    let context = Context::new(&input, &guards);
    let fit = Fit::new(&context);
    let mut values = Values::new(&context, &fit)?;
    let (mut functions, mut statuses) = (Vec::new(), HashMap::new());
    for function in &input.ir.functions {
        functions.push((function, context.declare(function, &fit)?));
        if let Some(Some(status)) = function.origin.added.then(|| context.status_in(function)) {
            statuses.insert(function.name.clone(), status);
        }
    }
    drop_repeated_names(&mut functions);
    for name in fit.into_structs() {
        values.add(&name, &name, Kind::Struct, true);
    }

    let forms = functions.iter().flat_map(|(_, outcome)| outcome.forms());
    let items = Vec::from_iter((values.list.iter().map(|v| &v.deps)).chain(forms.map(|f| &f.deps)));
    let roots = input.pinned.functions.iter().filter(|f| f.root);
    let absent = roots
        .map(|function| context.function_name(&function.name))
        .chain(values.absent);
    let (availability, private_constants) = availability(&input, &guards, &items, absent)?;
    let (mut values, extends) = (values.list, input.extends);
    values.retain_mut(|value| {
        let builds = availability.of(&value.deps);
        value.is_provisional = !builds.contains(Builds::STABLE);
        builds.contains(Builds::PROVISIONAL) && (value.is_added || !extends)
    });
    functions.retain_mut(|(function, outcome)| {
        outcome.keep_available(&availability);
        function.origin.added || !extends
    });

    let coverage = Coverage::new(&functions, &input);
    let mut warnings = input.ir.warnings.clone();
    warnings.extend(coverage::warning(&functions, &input));
    let mut forms = Vec::new();
    for (_, outcome) in functions {
        if let Outcome::Forms(list) = outcome {
            forms.extend(list);
        }
    }
    let (public_guards, hidden_guards) = match extends {
        true => (
            Vec::new(),
            hidden_guards(&input.ir, &guards, &forms, &values)?,
        ),
        false => (guards.public_names(&input.ir)?, Vec::new()),
    };
    let slots = input.ir.slots.iter();
    let slot_types = slots.flat_map(|slot| slot.signature.mentions());
    let bindings = Bindings {
        in_table: context.types.closure(slot_types.collect()),
        topics: topics(&forms, &guards)?,
        tables: tables::of_extensions(&input, &forms)?,
        status_tables: tables::of_statuses(&input.ir, &forms),
        ir: input.ir,
        statuses,
        forms,
        values,
        private_constants,
        guards,
        public_guards,
        hidden_guards,
        coverage,
        warnings,
    };
    Ok((bindings, availability))
}

/// Of two added functions that would have one name in one block, the later stays raw.
fn drop_repeated_names(functions: &mut [(&Function, Outcome)]) {
    let mut first_with = HashMap::new();
    for (function, outcome) in functions.iter_mut().filter(|(f, _)| f.origin.added) {
        let taken = outcome.forms().iter().find_map(|form| {
            let key = (&function.origin.extension, form.name.clone());
            let first = *first_with.entry(key).or_insert(&function.name);
            (*first != function.name)
                .then(|| format!("`{first}` has the name `{}`; give it a `suffix`", form.name))
        });
        if let Some(reason) = taken {
            *outcome = Outcome::RawOnly(reason);
        }
    }
}

/// The builds that have each name, and the constants that get a private copy. The names in `absent`
/// are in no build, unless one of `items` or a guard defines them.
fn availability(
    input: &Input,
    guards: &Guards,
    items: &[&ItemDeps],
    absent: impl Iterator<Item = String>,
) -> Result<(Availability, Vec<Constant>)> {
    for name in items.iter().filter_map(|item| item.defines.as_ref()) {
        if let Some(guard) = guards.definitions.get(name).filter(|site| site.in_overlay) {
            let cause = format!("the slice form has `{name}` already; rename it");
            return Err(Error::at(&guard.file, cause));
        }
    }
    let mut availability = Availability::of_c_names(input);
    let of_guards = (guards.definitions.iter()).map(|(name, site)| (name.clone(), site.builds));
    (availability.names).extend(absent.map(|name| (name, Builds::NONE)).chain(of_guards));
    let needed = HashSet::<&str>::from_iter(items.iter().flat_map(|i| &i.needs).map(|n| &**n));
    let is_used = |name: &str| needed.contains(name) || guards.imports(name);
    let copies = availability.copy_constants(&input.pinned, is_used);
    availability.add(items)?;
    Ok((availability, copies))
}

/// Where an added C name is also a handle's or a guard's, the words mean the latter.
fn hidden_guards(
    ir: &Ir,
    guards: &Guards,
    forms: &[Form],
    values: &[Value],
) -> Result<Vec<String>> {
    let deps = (forms.iter().map(|form| &form.deps)).chain(values.iter().map(|v| &v.deps));
    let mut shared = guards.shared(deps.flat_map(|deps| &deps.must_exist))?;
    shared.retain(|guard, _| {
        ir.c_names()
            .any(|(name, origin)| origin.added && name == guard)
    });
    Ok(shared.into_values().collect())
}

fn topics(forms: &[Form], guards: &Guards) -> Result<BTreeSet<String>> {
    let outside_tables = forms.iter().filter(|form| form.function.root);
    let topics = BTreeSet::from_iter(outside_tables.map(|form| form.module.clone()));
    let is_taken =
        |name: &&String| MODULES.contains(&name.as_str()) || guards.definitions.contains_key(*name);
    match topics.iter().find(is_taken) {
        Some(name) => Err(Error::new(format!(
            "rename the annotation file `{name}`: the slice form uses that name already"
        ))),
        None => Ok(topics),
    }
}
