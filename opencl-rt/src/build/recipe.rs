//! Building a program, building it again with changes, and describing its kernels.

use std::fmt::Write;

use super::Signatures;
use super::calls::{Compiler, Output, query_kernel_names};
use super::link::{Object, link};
use super::signature;
use super::unit::{Frame, Purpose, Step, Unit};
use crate::error::{During, Error, Result};
use crate::sys::api;

/// What a program is made from.
pub(crate) struct Recipe<'a> {
    pub(super) compiler: Compiler<'a>,
    pub(super) parts: Parts<'a>,
    /// Whether the program itself has been built without its signatures.
    lacks_signatures: bool,
    /// For such a program, macros that give every kernel a parameter. With them it has signatures.
    padding: String,
    /// What stood around the source in the latest build of the program itself.
    pub(crate) frame: Frame,
}

#[derive(Clone, Copy)]
pub(crate) enum Parts<'a> {
    Unit(&'a Unit),
    /// Objects, and the linker's options.
    Objects(&'a [&'a Object], &'a str),
}

impl<'a> Recipe<'a> {
    pub(crate) fn new(compiler: Compiler<'a>, parts: Parts<'a>) -> Self {
        Self {
            compiler,
            parts,
            lacks_signatures: false,
            padding: String::new(),
            frame: Frame::default(),
        }
    }

    /// Builds the program itself.
    pub(crate) fn build(&mut self, frame: Frame) -> Result<Output> {
        self.frame = frame;
        let result = self.run(0, &self.frame, Purpose::Program);
        // A kernel without parameters fails in the last stage, whose log a link does not give.
        let is_suspect = |log: &str| log.is_empty() || log.contains("ptxas");
        self.lacks_signatures = self.compiler.policy().retries_without_signatures
            && matches!(&result, Err(Error::Build { log, .. }) if is_suspect(log));
        match self.lacks_signatures {
            true => self.run(0, &self.frame, Purpose::ProgramWithoutSignatures),
            false => result,
        }
    }

    /// Builds a variant that never runs, with `frame` around the part with this index.
    pub(crate) fn build_variant(&self, part: usize, frame: &Frame) -> Result<Output> {
        self.run(part, frame, Purpose::Question)
    }

    fn run(&self, part: usize, frame: &Frame, purpose: Purpose) -> Result<Output> {
        let (compiler, plain) = (self.compiler, &Frame::default());
        let frame_of = |index| {
            let mut frame = if index == part { frame } else { plain }.clone();
            frame.before += &self.padding;
            frame
        };
        let (objects, options) = match self.parts {
            Parts::Unit(unit) => return unit.run(compiler, Step::Build, purpose, &frame_of(0)),
            Parts::Objects(objects, options) => (objects, options),
        };
        let mut programs = Vec::new();
        for (index, Object { output, unit }) in objects.iter().enumerate() {
            let frame = frame_of(index);
            let differs = frame != *plain || purpose == Purpose::ProgramWithoutSignatures;
            programs.push(match unit.as_ref().filter(|_| differs) {
                Some(unit) => unit.run(compiler, Step::Compile, purpose, &frame)?.raw,
                None => output.raw.clone(),
            });
        }
        link(compiler, objects, &programs, options)
    }

    /// The signatures of the built `program`, with what the names of their types stand for.
    pub(crate) fn describe(&mut self, program: &api::Program) -> Result<Signatures> {
        let mut signatures = self.query_signatures(program)?;
        self.resolve_named_types(&mut signatures)?;
        Ok(signatures)
    }

    /// The signatures of the built `program`, as the driver tells them.
    pub(crate) fn query_signatures(&mut self, program: &api::Program) -> Result<Signatures> {
        let call = self.compiler.call;
        let query = |program: &api::Program, name: &str| {
            let signature =
                api::create_kernel(program, name).and_then(|kernel| signature::query(&kernel));
            signature.during(call, &format_args!("kernel `{name}`"))
        };
        let mut signatures = Vec::new();
        for name in query_kernel_names(program).during(call, &"a program")? {
            let signature = query(program, &name)?;
            if self.lacks_signatures && signature.is_empty() {
                let _ = writeln!(
                    self.padding,
                    "#define {name}(...) {name}(int opencl_rt_unused)"
                );
            }
            signatures.push((name, signature));
        }
        if self.lacks_signatures
            && let Ok(padded) = self.build_variant(0, &Frame::default())
        {
            for (name, signature) in signatures.iter_mut().filter(|kernel| !kernel.1.is_empty()) {
                *signature = query(&padded.raw, name)?;
            }
        }
        Ok(signatures)
    }
}
