//! The `#[cl_kernels]` block.

use std::fmt::Write;

use super::checks;
use super::comments::doc;
use super::types::{SKIP, definition};
use crate::annotate::kernels::Annotated;
use crate::ir::kernels::{File, Program};

pub(super) fn block(annotated: &Annotated<'_>) -> String {
    let program = annotated.program;
    let declarations = Vec::from_iter(annotated.methods.iter().map(|method| {
        let safety = method.verdict.as_ref().err().map(checks::safety);
        doc(&method.kernel.label.comment, "    ")
            + &safety.unwrap_or_default()
            + &method.declaration
    }));
    let name = |file: &File| {
        format!(
            "`{}`",
            file.carried_as.rsplit('/').next().unwrap_or_default()
        )
    };
    let files = Vec::from_iter(program.files[..program.sources].iter().map(name)).join(", ");
    format!(
        "{}{SKIP}#[opencl_rt::cl_kernels(\n{})]\nunsafe extern \"C\" {{\n{}}}\n",
        doc(&format!("/// The kernels of {files}."), ""),
        options(annotated),
        declarations.join("\n")
    )
}

fn options(annotated: &Annotated<'_>) -> String {
    let program = annotated.program;
    let paths = |files: &[File]| quoted(files.iter().map(|file| &file.carried_as));
    let (sources, includes) = program.files.split_at(program.sources);
    let mut text = match &paths(sources)[..] {
        [only] => format!("    file = {only},\n"),
        several => format!("    file = [{}],\n", several.join(", ")),
    };
    let defines = (program.defines.iter()).map(|(name, value)| format!("{name}={value}"));
    let constants = annotated.constants.iter().map(definition);
    let lists = [
        ("includes", paths(includes)),
        ("include_dirs", quoted(&program.include_dirs)),
        ("defines", quoted(defines)),
        ("constants", constants.collect()),
        ("options", quoted(&program.options)),
        ("standards", quoted(&program.standards)),
    ];
    for (name, items) in lists {
        let _ = match &items[..] {
            [] => Ok(()),
            [only] => writeln!(text, "    {name} = [{only}],"),
            _ => writeln!(
                text,
                "    {name} = [\n        {},\n    ],",
                items.join(",\n        ")
            ),
        };
    }
    if annotated
        .methods
        .iter()
        .any(|method| method.verdict.is_ok())
    {
        _ = writeln!(text, "    checked = {},", checks::NAME);
    }
    let (digest, command) = (program.digest, command(program));
    text + &format!("    digest = {digest:#018x},\n    command = {command:?},\n")
}

fn quoted(texts: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    Vec::from_iter(texts.into_iter().map(|text| format!("{:?}", text.as_ref())))
}

/// The command that generates the file again in its own folder, without its `--out`.
fn command(program: &Program) -> String {
    let mut line = String::from("opencl-sys-gen kernels");
    let mut add = |flag: &str, word: &str| {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-+=./".contains(letter);
        _ = match word.chars().all(is_plain) {
            true => write!(line, " {flag}{word}"),
            false => write!(line, " {flag}'{}'", word.replace('\'', r"'\''")),
        };
    };
    for File { carried_as, .. } in &program.files[..program.sources] {
        add(
            if carried_as.starts_with('-') {
                "./"
            } else {
                ""
            },
            carried_as,
        );
    }
    for (name, value) in &program.defines {
        add("-D ", &format!("{name}={value}"));
    }
    for constant in &program.constants {
        add(
            "--const ",
            &format!("{}={}", constant.label.name, constant.literal),
        );
    }
    for (flag, words) in [
        ("--device-macro ", &program.device_macros),
        ("-I ", &program.include_dirs),
        ("--option ", &program.options),
    ] {
        words.iter().for_each(|word| add(flag, word));
    }
    line + if program.code.is_none() {
        " --unchecked"
    } else {
        ""
    }
}
