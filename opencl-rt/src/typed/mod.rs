//! Building a program whose kernels are declared in Rust, from the files that the Rust program
//! carries.

mod compare;
pub(crate) mod declarations;
mod facts;

pub(crate) use compare::{RENAMED, find_kernel};
use declarations::Declarations;

use crate::build::options::macro_name;
use crate::build::{Built, Compiler, Input, Request};
use crate::cache::{CacheDir, load_or_make};
use crate::driver::FastPath;
use crate::error::{Error, Result};
use crate::source::decode;
use crate::sys::api::__private::shared::opencl_rt_core::CHECKS;
use crate::sys::api::{self, info};
use crate::timeline::Checked;

const STANDARD: &str = "-cl-std=";

/// Builds the `checked` source, as [`build`] does. Also returns how to build it with every check, if it
/// lacks those that launches can prove.
pub(crate) fn build_checked(
    compiler: Compiler<'_>,
    cache: Option<&CacheDir>,
    declarations: &Declarations<'_>,
    checked: &'static Checked,
    added: Request,
) -> Result<(Built, Option<Request>)> {
    checked.register();
    let policy = &compiler.driver.policy;
    let numbers = [
        ("program", checked.id),
        ("tests_formats", policy.tests_formats.into()),
        ("varies_loops", policy.varies_loops.into()),
        ("varies_reads", policy.varies_reads.into()),
        ("keeps_values", policy.keeps_values.into()),
        ("copies_arguments", policy.copies_arguments.into()),
        ("meets", policy.meets_before_joins.into()),
        ("inlines_calls", policy.inlines_checked_calls.into()),
        ("hides_selectors", policy.hides_selectors.into()),
        ("hides_zero", policy.hides_zero.into()),
        ("computes_ids", policy.computes_global_ids.into()),
        ("hides_large_ids", policy.hides_large_ids.into()),
        ("hides_values", policy.hides_values.into()),
        ("inlines_kernels", policy.inlines_checked_kernels.into()),
        ("pins_guards", policy.pins_guards.into()),
    ];
    let defines = numbers.map(|(name, value)| format!("#define clrt_{name} {value:#x}ul\n"));
    let text = defines.concat() + CHECKS + checked.source;

    // The proofs take `size_t` for 64 bits.
    let is_wide = |device| {
        api::get_device_info(device, info::DEVICE_ADDRESS_BITS).is_ok_and(|bits| bits == 64)
    };
    let has_proofs =
        compiler.driver.uses(FastPath::Proofs) && compiler.driver.raw_devices().iter().all(is_wide);
    let name = format!("checked {}", declarations.name());
    // A compiler that takes every float for finite may drop the check of an index made from one.
    // `-w` would let an array of no elements pass.
    let options = (declarations.options.iter()).filter_map(|option| match *option {
        "-cl-finite-math-only" | "-w" => None,
        "-cl-fast-relaxed-math" => Some("-cl-unsafe-math-optimizations"),
        other => Some(other),
    });
    let with_checks = Declarations {
        sources: &[(&name, text.as_bytes())],
        includes: &[],
        defines: &[&format!("clrt_proved={}", u8::from(has_proofs))],
        options: &Vec::from_iter(options),
        kernels: &declarations.kernels_where(|kernel| kernel.is_checked),
        ..*declarations
    };
    match build(compiler, cache, &with_checks, added.clone()) {
        Ok((built, mut request)) => {
            request.defines[0].1 = "0".into();
            Ok((built, has_proofs.then_some(request)))
        }
        // If the source as written fails too, its log has the user's own files and lines.
        Err(error) => build(compiler, cache, declarations, added).and(Err(error)),
    }
}

/// Builds the files that `declarations` carry, with the settings that were `added` at load, and fails
/// unless the two agree. Also returns what was built.
pub(crate) fn build(
    compiler: Compiler<'_>,
    cache: Option<&CacheDir>,
    declarations: &Declarations<'_>,
    added: Request,
) -> Result<(Built, Request)> {
    let key = declarations.key();
    let request = request(compiler.call, declarations, added)?;
    let build_as = |standard: Option<&str>| {
        let mut request = request.clone();
        (request.options).extend(standard.map(|version| format!("{STANDARD}CL{version}")));
        let built = load_or_make(compiler, cache, request.clone(), &key, &|recipe| {
            let (output, signatures) = declarations.build_and_compare(recipe)?;
            Ok((output, Ok(signatures)))
        });
        Ok((built?, request))
    };
    let mut standards = standards(compiler, declarations, &request).into_iter();
    match build_as(standards.next()) {
        // OpenCL C 3.0 made parts of 2.0 optional, which some drivers have only as an unlisted 2.0.
        Err(error @ Error::Build { .. }) => {
            (standards.find_map(|other| build_as(Some(other)).ok())).ok_or(error)
        }
        other => other,
    }
}

/// The versions of OpenCL C to try: first those that every device lists. None means the default.
fn standards<'a>(
    compiler: Compiler<'_>,
    declarations: &Declarations<'a>,
    request: &Request,
) -> Vec<&'a str> {
    // Oclgrind, a device of OpenCL 1.2, lists 3.0, which it cannot compile, and runs 2.0 wrongly.
    let has_only_1_2 = |device: &api::Device| {
        api::get_device_info(device, info::DEVICE_VERSION)
            .is_ok_and(|version| version.starts_with("OpenCL 1."))
    };
    let devices = compiler.driver.raw_devices();
    let is_stated = (request.options.iter()).any(|option| option.contains(STANDARD));
    if declarations.standards.is_empty() || is_stated || devices.iter().any(has_only_1_2) {
        return Vec::new();
    }
    let lists = |device: &api::Device, standard: &str| {
        // Before OpenCL 3.0, a device names only its newest version.
        let all =
            api::get_device_info(device, info::DEVICE_OPENCL_C_ALL_VERSIONS).unwrap_or_default();
        let newest =
            api::get_device_info(device, info::DEVICE_OPENCL_C_VERSION).unwrap_or_default();
        all.iter()
            .any(|listed| listed.version.to_string().starts_with(standard))
            || newest.starts_with(&format!("OpenCL C {standard}"))
    };
    let mut standards = declarations.standards.to_vec();
    standards.sort_by_key(|standard| !devices.iter().all(|device| lists(device, standard)));
    standards
}

/// The path and the text of each file. The first is the whole program.
fn files(declarations: &Declarations<'_>) -> Vec<(String, String)> {
    let decoded = |&(path, bytes): &(&str, &[u8])| (path.into(), decode(bytes));
    let mut files = Vec::from_iter(declarations.files().map(decoded));
    let has_constants = !declarations.constants.is_empty();
    if has_constants || declarations.sources.len() > 1 {
        let mut text = String::new();
        if has_constants {
            // clang would take a constant of 0 for an array's length.
            text += "#pragma clang diagnostic error \"-Wzero-length-array\"\n";
        }
        for (path, _) in declarations.sources {
            text += &format!("#include \"{path}\"\n");
        }
        let (first, _) = declarations.sources[0];
        let first = first.rsplit('/').next().unwrap_or_default();
        files.insert(0, (format!("program of {first}"), text));
    }
    files
}

fn request(
    call: &'static str,
    declarations: &Declarations<'_>,
    mut added: Request,
) -> Result<Request> {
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
    for (name, (value, _)) in declarations.constants {
        // The methods' words would go on with the constant's value.
        if added.defines.iter().any(|(other, _)| other == name) {
            let reason = format!("`{name}` is a constant, which only `with_constants` can choose");
            return Err(Error::invalid(call, reason));
        }
        defines.push((String::from(*name), value.clone()));
    }
    defines.append(&mut added.defines);
    let include_dirs = owned(declarations.include_dirs);
    Ok(Request {
        input: Input::Carried {
            files: files(declarations),
            include_dirs,
        },
        defines,
        options: [owned(declarations.options), added.options].concat(),
        ..added
    })
}
