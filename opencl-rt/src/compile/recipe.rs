//! Building a program, and describing its kernels.

use std::collections::HashSet;
use std::fmt::Write;

use super::Compiled;
use super::link::link;
use super::probe::Probe;
use super::program::{Executable, query_kernel_names};
use super::scan::is_word;
use super::signature::{self, Signature};
use super::unit::{NO_WARNINGS, Unit, Variant};
use crate::driver::{Driver, Fault};
use crate::error::{During, Error, Result};
use crate::sys::api;

/// What a program is made from. It can be built again with changes, to learn more about it.
pub(super) struct Recipe<'a> {
    call: &'static str,
    driver: &'a Driver,
    parts: Parts<'a>,
    /// Set once it is known that the program builds only without its signatures.
    omits_arg_info: bool,
    /// The texts before and after the source in the latest build of the program itself.
    pub(super) texts: [String; 2],
}

#[derive(Clone, Copy)]
pub(super) enum Parts<'a> {
    Unit(&'a Unit),
    /// Objects, and the linker's options.
    Objects(&'a [&'a Compiled], &'a str),
}

impl<'a> Recipe<'a> {
    pub(super) fn new(call: &'static str, driver: &'a Driver, parts: Parts<'a>) -> Self {
        Self {
            call,
            driver,
            parts,
            omits_arg_info: false,
            texts: Default::default(),
        }
    }

    pub(super) fn build(&mut self) -> Result<Executable> {
        self.build_between(&Default::default())
    }

    /// Builds with these texts before and after the source.
    pub(super) fn build_between(&mut self, texts: &[String; 2]) -> Result<Executable> {
        self.texts = texts.clone();
        self.build_stamped(texts, None)
    }

    /// As [`build_between`](Self::build_between), with another [`Unit::stamp`] if one is given.
    pub(super) fn build_stamped(
        &mut self,
        [before, after]: &[String; 2],
        stamp: Option<u64>,
    ) -> Result<Executable> {
        let variant = Variant {
            stamp,
            before_source: before,
            after_source: after,
            ..Variant::default()
        };
        let result = self.build_variant(&|_| variant);
        // That fault shows in the last stage, whose log a link does not give.
        let is_suspect = |log: &str| log.is_empty() || log.contains("ptxas");
        if self.driver.has(Fault::ArgInfoBreaksKernelWithoutParameters)
            && matches!(&result, Err(Error::Build { log, .. }) if is_suspect(log))
        {
            self.omits_arg_info = true;
            return self.build_variant(&|_| Variant {
                omits_arg_info: true,
                ..variant
            });
        }
        result
    }

    /// `variant` gives the changes to each part, by its index.
    fn build_variant<'v>(&self, variant: &dyn Fn(usize) -> Variant<'v>) -> Result<Executable> {
        let Self { call, driver, .. } = *self;
        let (given, options) = match self.parts {
            Parts::Unit(unit) => return unit.build(call, driver, variant(0)),
            Parts::Objects(given, options) => (given, options),
        };
        let mut objects = Vec::new();
        for (index, Compiled { object, unit }) in given.iter().enumerate() {
            objects.push(match unit {
                Some(unit) if variant(index) != Variant::default() => {
                    unit.compile(call, driver, variant(index))?
                }
                _ => object.clone(),
            });
        }
        link(call, driver, &Vec::from_iter(&objects), options)
    }

    /// Runs `ask` with a probe of the part with this index.
    pub(super) fn probe<T>(&self, part: usize, ask: impl FnOnce(&Probe<'_>) -> T) -> T {
        let build = |changes: Variant<'_>| {
            self.build_variant(&|index| Variant {
                omits_arg_info: self.omits_arg_info,
                ..if index == part {
                    changes
                } else {
                    Variant::default()
                }
            })
        };
        ask(&Probe {
            call: self.call,
            driver: self.driver,
            build: &build,
        })
    }

    /// The signature of each kernel of the built `program`, sorted by name.
    pub(super) fn describe(&self, program: &api::Program) -> Result<Vec<(String, Signature)>> {
        let mut kernels = self.query_signatures(program)?;
        self.resolve_named_types(&mut kernels)?;
        Ok(kernels)
    }

    /// As [`describe`](Self::describe), without what the types' names stand for.
    pub(super) fn query_signatures(
        &self,
        program: &api::Program,
    ) -> Result<Vec<(String, Signature)>> {
        let query = |program, name: &str| {
            let signature =
                api::create_kernel(program, name).and_then(|own| signature::query(&own));
            signature.during(self.call, &format_args!("kernel `{name}`"))
        };
        let mut kernels = Vec::new();
        for name in query_kernel_names(program).during(self.call, &"a program")? {
            let signature = query(program, &name)?;
            kernels.push((name, signature));
        }
        if self.omits_arg_info
            && let Ok(twin) = self.build_with_padded_kernels(&kernels)
        {
            for (name, signature) in kernels.iter_mut().filter(|own| !own.1.is_empty()) {
                *signature = query(&twin.raw, name)?;
            }
        }
        Ok(kernels)
    }

    /// A twin of the program in which every kernel has a parameter, so that it builds with signatures.
    fn build_with_padded_kernels(&self, kernels: &[(String, Signature)]) -> Result<Executable> {
        let mut macros = String::from(NO_WARNINGS);
        for (name, _) in kernels.iter().filter(|own| own.1.is_empty()) {
            let _ = writeln!(macros, "#define {name}(...) {name}(int opencl_rt_unused)");
        }
        self.build_variant(&|_| Variant {
            before_source: &macros,
            ..Variant::default()
        })
    }

    pub(super) fn resolve_named_types(&self, kernels: &mut [(String, Signature)]) -> Result<()> {
        let (homes, parts) = (
            self.homes(kernels),
            match self.parts {
                Parts::Unit(_) => 1,
                Parts::Objects(objects, _) => objects.len(),
            },
        );
        for part in 0..parts {
            let own = kernels
                .iter_mut()
                .zip(&homes)
                .filter(|(_, home)| **home == Some(part));
            let parameters = own.flat_map(|((_, signature), _)| signature.iter_mut().flatten());
            self.probe(part, |probe| {
                probe.resolve_named_types(parameters.collect())
            })?;
        }
        Ok(())
    }

    /// For each kernel, the index of the part whose source defines it, if that is sure. One name
    /// can stand for different types in different objects.
    fn homes(&self, kernels: &[(String, Signature)]) -> Vec<Option<usize>> {
        let objects = match self.parts {
            Parts::Unit(unit) => return vec![unit.source().map(|_| 0); kernels.len()],
            Parts::Objects(objects, _) => objects,
        };
        let text = |object: &&'a Compiled| {
            let unit = object.unit.as_ref().filter(|unit| unit.is_unchanged())?;
            Some(String::from_utf8_lossy(&unit.inputs.as_ref().ok()?.bytes))
        };
        let texts = Option::<Vec<_>>::from_iter(objects.iter().map(text)).unwrap_or_default();
        let words = Vec::from_iter(
            texts
                .iter()
                .map(|own| HashSet::<&str>::from_iter(own.split(|c| !is_word(c)))),
        );
        let home = |(name, _): &(String, Signature)| {
            let mut mentions = (0..words.len()).filter(|&part| words[part].contains(name.as_str()));
            mentions.next().filter(|_| mentions.next().is_none())
        };
        kernels.iter().map(home).collect()
    }
}
