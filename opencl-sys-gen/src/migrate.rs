//! Brings a user's copy of an earlier release's annotations to today's form, in memory.
//!
//! The guards of format 1 have no `mod.rs`, no imports and no `lacks` attributes. The migration
//! adds all three, and keeps every item.

use std::collections::HashSet;

use syn::Item;
use syn::spanned::Spanned;

use crate::error::{Error, Result};
use crate::folder::{self, AnnotationFile, FORMAT_FILE, GUARDS, ROOT, TOP_FILES};
use crate::rust::{self, apply, module_of};

/// The released items that some selections cannot have: the module, the item, and the C names that
/// it needs. An `impl` goes by the name of its type.
#[rustfmt::skip]
const NEEDS: &[(&str, &str, &[&str])] = &[
    ("extensions", "extension_address", &["clGetExtensionFunctionAddressForPlatform"]),
    ("flags", "queue_flags", &["CL_DEVICE_MAX_ON_DEVICE_QUEUES"]),
    ("handles", "retain_device", &["clRetainDevice"]),
    ("handles", "release_device", &["clReleaseDevice"]),
    ("handles", "CommandBufferKhr", &["cl_command_buffer_khr"]),
    ("handles", "SemaphoreKhr", &["cl_semaphore_khr"]),
    ("objects", "CommandBufferKhr", &["cl_command_buffer_khr"]),
    ("objects", "SemaphoreKhr", &["cl_semaphore_khr"]),
    ("properties", "CommandBufferPropertiesKhr", &["cl_command_buffer_properties_khr"]),
    ("properties", "CommandPropertiesKhr", &["cl_command_properties_khr"]),
    ("properties", "DevicePartitionProperties", &["cl_device_affinity_domain"]),
    ("properties", "MemPropertiesIntel", &["cl_mem_properties_intel", "cl_mem_alloc_flags_intel"]),
    ("properties", "QueuePropertiesKhr", &["cl_queue_properties_khr"]),
    ("properties", "SemaphorePropertiesKhr", &["cl_semaphore_properties_khr"]),
    ("properties", "SemaphoreReimportPropertiesKhr", &["cl_semaphore_reimport_properties_khr"]),
    ("quirks", "built_in", &["CL_DEVICE_BUILT_IN_KERNELS"]),
    ("quirks", "waited_by_barrier", &["clEnqueueBarrierWithWaitList"]),
    ("values", PCI_BUS, &[PCI_BUS]),
    ("values", DOT_PRODUCT, &[DOT_PRODUCT]),
    ("values", DOT_PRODUCT_KHR, &[DOT_PRODUCT_KHR]),
    ("values", DX9_SURFACE, &[DX9_SURFACE]),
];
const PCI_BUS: &str = "cl_device_pci_bus_info_khr";
const DOT_PRODUCT: &str = "cl_device_integer_dot_product_acceleration_properties";
const DOT_PRODUCT_KHR: &str = "cl_device_integer_dot_product_acceleration_properties_khr";
const DX9_SURFACE: &str = "cl_dx9_surface_info_khr";

/// The module that format 1 exports as `api::__private`.
const PRIVATE: &str = "private";
/// In format 1, `code_name` gave only the name of a status code.
const CODE_NAME: &str = "
pub fn code_name(code: i32) -> opencl_rt_core::marshal::StatusText {
    opencl_rt_core::marshal::StatusText::new(name_of_code(code), None)
}
";

/// The files that the folder would have today.
pub(crate) fn folder(mut files: Vec<AnnotationFile>) -> Result<Vec<AnnotationFile>> {
    let has = |name: &str| files.iter().any(|file| file.name == name);
    let is_format_1 = !has(FORMAT_FILE);
    let is_newer = |file: &AnnotationFile| TOP_FILES.contains(&&*file.name) && !has(&file.name);
    files.extend(Vec::from_iter(folder::built_in().filter(is_newer)));
    if is_format_1 {
        let rust = Vec::from_iter(files.extract_if(.., |file| file.is_rust()));
        files.extend(guards(&rust)?);
    }
    Ok(files)
}

/// One module for each file, wherever it lies, and a root in which all see each other's names.
fn guards(files: &[AnnotationFile]) -> Result<Vec<AnnotationFile>> {
    let mut root = String::from("use crate::api::*;\nuse crate::*;\n");
    let mut migrated = Vec::new();
    let mut add = |name: &str, text, source: &AnnotationFile| {
        let name = format!("{GUARDS}{name}");
        migrated.push(AnnotationFile {
            name,
            text,
            ..source.clone()
        });
    };
    for file in files {
        if file.name.ends_with(&format!("/{ROOT}")) {
            return Err(file.error("needs `format.toml` beside it, with the line `format = 2`"));
        }
        let module = module_of(&file.path)?;
        let mut text = with_attributes(&module, file)?;
        if module == PRIVATE {
            text = text.replace("fn code_name(", "fn name_of_code(") + CODE_NAME;
            root += &format!(
                "mod {PRIVATE};\n#[doc(hidden)]\npub mod __private {{\n    pub use super::{PRIVATE}::*;\n}}\n"
            );
        } else {
            root += &format!("mod {module};\npub use self::{module}::*;\n");
        }
        add(&format!("{module}.rs"), text, file);
    }
    let no_rust = || Error::new("the annotations have no Rust in `api/rust`");
    let first = files.first().ok_or_else(no_rust)?;
    add(ROOT, root, first);
    // Some releases lack a name that the added attributes test.
    let tested = Vec::from_iter(NEEDS.iter().flat_map(|(.., names)| *names));
    add(
        "lacks.toml",
        format!("format = 1\nlater_names = {tested:?}"),
        first,
    );
    Ok(migrated)
}

fn with_attributes(module: &str, file: &AnnotationFile) -> Result<String> {
    let syntax = rust::parse_file(&file.path, &file.text)?;
    let insert = |at: usize, text: String| (at..at, text);
    let docs_end = syntax.attrs.last().map(|last| last.span().byte_range().end);
    let mut edits = vec![insert(docs_end.unwrap_or(0), "\n\nuse super::*;\n".into())];
    let mut functions = HashSet::new();
    for item in &syntax.items {
        let subject = subject(item);
        let row = |row: &&(&str, &str, _)| row.0 == module && Some(row.1) == subject.as_deref();
        let Some((_, name, needs)) = NEEDS.iter().find(row) else {
            continue;
        };
        let tests = Vec::from_iter(needs.iter().map(|name| format!("lacks = {name:?}")));
        // Format 1 used a second function of one name wherever the first did not fit.
        let is_fallback = matches!(item, Item::Fn(_)) && !functions.insert(name);
        let attribute = match is_fallback {
            true => format!("#[cfg(any({}))]\n", tests.join(", ")),
            false => format!("#[cfg(not(any({})))]\n", tests.join(", ")),
        };
        edits.push(insert(item.span().byte_range().start, attribute));
    }
    // The parent module was `api`, whose declarations must still see such items.
    Ok(apply(&file.text, edits).replace("pub(super)", "pub(crate)"))
}

/// The name that an item defines, or the type that it implements something for.
fn subject(item: &Item) -> Option<String> {
    let words = rust::head(item);
    let after = |keyword: &str| words.iter().skip_while(|word| *word != keyword).nth(1);
    match after("impl") {
        Some(first) if !matches!(item, Item::Fn(_)) => Some(after("for").unwrap_or(first).clone()),
        _ => rust::defined_name(item),
    }
}
