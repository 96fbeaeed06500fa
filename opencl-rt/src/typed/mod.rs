//! Building a program whose kernels are declared in Rust, from the files that the Rust program
//! carries.

mod compare;
pub(crate) mod declarations;
mod facts;
mod word_lines;

use compare::{Comparison, find_kernel};
use declarations::{Declarations, Kernel};
use word_lines::WordLines;

use crate::build::options::macro_name;
use crate::build::{Built, Compiler, Input, Request};
use crate::cache::{CacheDir, load_or_make};
use crate::error::{During, Result};
use crate::source::decode;

/// Builds the files that `declarations` carry, with the settings that were `added` at load, and fails
/// unless the two agree. Also returns the driver's name for each declared kernel.
pub(crate) fn build(
    compiler: Compiler<'_>,
    cache: Option<&CacheDir>,
    declarations: &Declarations<'_>,
    added: Request,
) -> Result<(Built, Vec<String>)> {
    let mut word_lines = WordLines::new(declarations);
    let mut files = Vec::new();
    for (path, bytes) in declarations.files {
        files.push((String::from(*path), word_lines.rewrite(&decode(bytes))));
    }
    let comparison = Comparison {
        declarations,
        word_lines,
    };
    let request = request(declarations, files, added);
    let built = load_or_make(compiler, cache, request, &comparison.key(), &|recipe| {
        let (output, signatures) = comparison.build(recipe)?;
        Ok((output, Ok(signatures)))
    })?;
    let kernels = built.kernels().during(compiler.call, &"a program")?;
    let name = |kernel: &Kernel<'_>| {
        find_kernel(kernels, kernel.name).map_or(kernel.name.into(), |at| kernels[at].0.clone())
    };
    let names = declarations.kernels.iter().map(name).collect();
    Ok((built, names))
}

fn request(
    declarations: &Declarations<'_>,
    files: Vec<(String, String)>,
    mut added: Request,
) -> Request {
    let owned = |texts: &[&str]| Vec::from_iter(texts.iter().map(|&text| String::from(text)));
    let mut defines = Vec::new();
    for define in declarations.defines {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        if !(added.defines.iter())
            .any(|(replacement, _)| macro_name(replacement) == macro_name(name))
        {
            defines.push((name.into(), value.into()));
        }
    }
    defines.extend((declarations.generics.iter()).map(|&(name, ty)| (name.into(), ty.into())));
    defines.append(&mut added.defines);
    let include_dirs = owned(declarations.include_dirs);
    Request {
        input: Input::Carried {
            files,
            include_dirs,
        },
        defines,
        options: [owned(declarations.options), added.options].concat(),
        ..added
    }
}
