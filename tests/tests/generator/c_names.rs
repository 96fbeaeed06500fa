//! Asks gcc what the headers declare, so that the generator has no say in what is compared.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::process::Command;

use opencl_rt_tests::{root, succeed, write};

/// The `CL_` macros that are guards, attributes or text about the user's file.
const NO_CONSTANTS: [&str; 9] = [
    "CL_API_",
    "CL_CALLBACK",
    "CL_ENABLE_BETA_EXTENSIONS",
    "CL_EXT_PREFIX_",
    "CL_EXT_SUFFIX_",
    "CL_PROGRAM_STRING_DEBUG_INFO",
    "CL_TARGET_OPENCL_VERSION",
    "CL_USE_DEPRECATED_",
    "CL_DEPRECATED",
];

#[derive(Default)]
pub struct Names {
    pub constants: BTreeSet<String>,
    pub types: BTreeSet<String>,
    /// A struct and one of its fields.
    pub fields: Vec<(String, String)>,
    pub functions: BTreeSet<String>,
    /// Those of `cl.h`.
    pub core_functions: BTreeSet<String>,
}

/// A release at one version, as gcc sees it.
pub struct CSide<'a> {
    pub headers: &'a Path,
    pub version: &'a str,
    pub scratch: &'a Path,
}

impl CSide<'_> {
    /// A gcc that compiles `code` behind every header.
    pub fn gcc(&self, code: &str) -> Command {
        let mut text = format!(
            "#define CL_TARGET_OPENCL_VERSION {}0\n",
            self.version.replace('.', "")
        );
        text += "#define CL_ENABLE_BETA_EXTENSIONS\n#define CL_USE_DEPRECATED_OPENCL_1_0_APIS\n";
        text += "#define _WIN32\n#define __stdcall\n";
        for entry in fs::read_dir(self.headers).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            // The system's folder has C++ headers too.
            if name.ends_with(".h") {
                text += &format!("#include <CL/{name}>\n");
            }
        }
        write(self.scratch.join("main.c"), text + code);
        let mut gcc = Command::new("gcc");
        gcc.current_dir(self.scratch)
            .args(["-w", "main.c", "-I"])
            .arg(self.headers.parent().unwrap());
        // After the system's, so that only the Windows and VA-API stand-ins are used.
        gcc.arg("-idirafter").arg(root().join("headers/stand-ins"));
        gcc
    }

    pub fn names(&self) -> Names {
        let mut names = Names::default();
        for line in succeed(self.gcc("").args(["-E", "-dM"])).lines() {
            let (name, body) = line["#define ".len()..].split_once(' ').unwrap();
            let is_guard = name
                .strip_prefix("CL_VERSION_")
                .is_some_and(|rest| rest.starts_with(char::is_numeric));
            let is_listed = NO_CONSTANTS.iter().any(|prefix| name.starts_with(prefix));
            if name.starts_with("CL_")
                && !name.contains('(')
                && !body.is_empty()
                && !is_guard
                && !is_listed
            {
                names.constants.insert(name.into());
            }
        }
        // The dump for Go is gcc's only plain list of types, fields and enumerators.
        succeed(self.gcc("").args([
            "-c",
            "-fdump-go-spec=types.go",
            "-aux-info",
            "prototypes.txt",
        ]));
        names.read_types(&fs::read_to_string(self.scratch.join("types.go")).unwrap());
        for line in fs::read_to_string(self.scratch.join("prototypes.txt"))
            .unwrap()
            .lines()
        {
            let name = line
                .split(" (")
                .next()
                .unwrap()
                .rsplit([' ', '*'])
                .next()
                .unwrap();
            if line.contains("/CL/") && line.contains("*/ extern ") {
                names.functions.insert(name.into());
                names
                    .core_functions
                    .extend(line.contains("/CL/cl.h:").then(|| name.into()));
            }
        }
        names
    }
}

impl Names {
    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        for names in [&mut self.constants, &mut self.types, &mut self.functions] {
            names.retain(|name| is_kept(name));
        }
        self.fields.retain(|(name, _)| is_kept(name));
    }

    /// Each name in the dump has an underscore before it.
    fn read_types(&mut self, dump: &str) {
        let declared = |keyword: &'static str| {
            dump.lines().filter_map(move |line| {
                line.trim_start_matches("// ")
                    .strip_prefix(keyword)?
                    .split_once(' ')
            })
        };
        let enumerators = declared("const _")
            .map(|(name, _)| name)
            .filter(|name| name.starts_with("CL_"));
        let is_macro_only = |name: &str| {
            name.starts_with("CL_VERSION_")
                || NO_CONSTANTS.iter().any(|prefix| name.starts_with(prefix))
        };
        self.constants.extend(
            enumerators
                .filter(|name| !is_macro_only(name))
                .map(String::from),
        );

        // A struct that Go cannot express is a comment, and comes again later without fields.
        let types: HashMap<&str, &str> = declared("type _").rev().collect();
        for (name, mut definition) in types.iter().map(|(name, definition)| (*name, *definition)) {
            // Rust has no function types, only pointers to them.
            if !["cl", "CL", "pfn_"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
                || name.ends_with("_t")
            {
                continue;
            }
            self.types.insert(name.into());
            while let Some(next) = definition
                .strip_prefix('_')
                .and_then(|alias| types.get(alias))
            {
                definition = next;
            }
            self.fields.extend(
                fields(definition)
                    .into_iter()
                    .map(|field| (name.into(), field)),
            );
        }
    }
}

/// The outermost fields of `struct { name type; .. }`.
pub fn fields(definition: &str) -> Vec<String> {
    let (mut fields, mut depth, mut expects_name) = (Vec::new(), 0, false);
    for word in definition
        .split(' ')
        .filter(|_| definition.starts_with("struct { "))
    {
        if word.starts_with('}') {
            depth -= 1;
        } else if expects_name && !word.starts_with("Godump_") {
            fields.push(word.trim_start_matches('_').to_owned());
        }
        depth += i32::from(word == "{");
        expects_name = depth == 1 && (word == "{" || word.ends_with(';'));
    }
    fields
}
