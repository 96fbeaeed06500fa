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
    let constants = annotated.constants.iter().map(definition);
    let lists = [
        ("includes", paths(includes)),
        ("include_dirs", quoted(&program.include_dirs)),
        ("defines", quoted(defines(program))),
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

fn defines(program: &Program) -> impl Iterator<Item = String> {
    (program.defines.iter()).map(|(name, value)| format!("{name}={value}"))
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
        let is_like_flag = carried_as.starts_with('-');
        add(if is_like_flag { "./" } else { "" }, carried_as);
    }
    let constants = (program.constants.iter()).map(|c| format!("{}={}", c.label.name, c.literal));
    for (flag, words) in [
        ("-D ", &Vec::from_iter(defines(program))),
        ("--const ", &constants.collect()),
        ("--device-macro ", &program.device_macros),
        ("-I ", &program.include_dirs),
        ("--option ", &program.options),
    ] {
        words.iter().for_each(|word| add(flag, word));
    }
    line.extend(program.code.is_none().then_some(" --unchecked"));
    line
}
