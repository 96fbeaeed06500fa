//! The `#[cl_kernels]` block.

use std::fmt::Write;

use super::comments::doc;
use super::types::SKIP;
use crate::annotate::kernels::Annotated;
use crate::ir::kernels::Program;

pub(super) fn block(annotated: &Annotated<'_>) -> String {
    let program = annotated.program;
    let declarations = program.kernels.iter().zip(&annotated.declarations);
    let declarations = Vec::from_iter(
        declarations.map(|(kernel, text)| doc(&kernel.label.comment, "    ") + text),
    );
    let file = (program.files[0].carried_as.rsplit('/').next()).unwrap_or_default();
    format!(
        "{}{SKIP}#[opencl_rt::cl_kernels(\n{})]\nunsafe extern \"C\" {{\n{}}}\n",
        doc(&format!("/// The kernels of `{file}`."), ""),
        options(program),
        declarations.join("\n")
    )
}

fn options(program: &Program) -> String {
    let mut text = format!("    file = {:?},\n", program.files[0].carried_as);
    let quoted = |text: &String| format!("{text:?}");
    let words = program.kernels.iter().flat_map(|kernel| {
        kernel
            .words
            .iter()
            .map(|(line, _)| format!("{:?} = {line:?}", kernel.label.name))
    });
    let includes = program.files[1..].iter().map(|file| &file.carried_as);
    let defines = (program.defines.iter()).map(|(name, value)| quoted(&format!("{name}={value}")));
    let lists: [(&str, Vec<String>); 5] = [
        ("includes", includes.map(quoted).collect()),
        (
            "include_dirs",
            program.include_dirs.iter().map(quoted).collect(),
        ),
        ("defines", defines.collect()),
        ("options", program.options.iter().map(quoted).collect()),
        ("words", words.collect()),
    ];
    for (name, items) in lists {
        let _ = match &items[..] {
            // With no words at all, the load still has to notice new ones.
            [] if name != "words" => Ok(()),
            [] | [_] => writeln!(text, "    {name} = [{}],", items.concat()),
            _ => writeln!(
                text,
                "    {name} = [\n        {},\n    ],",
                items.join(",\n        ")
            ),
        };
    }
    text
}
