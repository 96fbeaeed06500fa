//! Random structs, whose every number a kernel writes and Rust then reads by name.

use std::fmt::Write;

use opencl_rt_tests::{Project, succeed, write};
use opencl_sys_gen::KernelGenerator;

use crate::{Random, build_cleanly, dependency, drivers, on_driver};

const NAME: &str = "random_structs";
const STRUCTS: usize = 60;
const SCALARS: [&str; 10] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double",
];

/// The way to one number in a value: as C writes it, and as steps that Rust takes by copying.
#[derive(Clone, Default)]
struct Leaf {
    c: String,
    rust: Vec<String>,
}

impl Leaf {
    fn behind(mut self, c: &str, rust: &str) -> Self {
        self.c.insert_str(0, c);
        self.rust.insert(0, rust.into());
        self
    }
}

/// Declares `S{index}`, which may hold earlier structs, and returns some of its numbers.
fn record(random: &mut Random, earlier: &[Vec<Leaf>], source: &mut String) -> Vec<Leaf> {
    let (is_union, mut body, mut leaves) = (random.below(6) == 0, String::new(), Vec::new());
    for field in 0..1 + random.below(6) {
        let scalar = SCALARS[random.below(SCALARS.len())];
        let (ty, mut field_leaves) = match random.below(4) {
            0 if !earlier.is_empty() => {
                // Early ones are small, which keeps every size within a driver's limits.
                let index = random.below(earlier.len().min(20));
                (format!("S{index}"), earlier[index].clone())
            }
            1 => {
                let lanes = [2, 3, 4, 8, 16][random.below(5)];
                let lane = random.below(lanes);
                let leaf = Leaf::default().behind(&format!(".s{lane:x}"), &format!(".s[{lane}]"));
                (format!("{scalar}{lanes}"), vec![leaf])
            }
            _ => (scalar.into(), vec![Leaf::default()]),
        };
        let mut lengths = String::new();
        for _ in 0..[0, 0, 0, 1, 1, 2][random.below(6)] {
            let len = 1 + random.below(3);
            let last = format!("[{}]", len - 1);
            field_leaves = field_leaves
                .into_iter()
                .map(|leaf| leaf.behind(&last, &last))
                .collect();
            lengths.insert_str(0, &format!("[{len}]"));
        }
        let _ = write!(body, "{ty} f{field}{lengths}{}; ", attribute(random, 12));
        let rust = if is_union {
            format!(".f{field}()")
        } else {
            format!(".f{field}")
        };
        // A union holds only the member that was written last.
        if is_union {
            leaves.clear();
        }
        leaves.extend(
            field_leaves
                .into_iter()
                .take(4)
                .map(|leaf| leaf.behind(&format!(".f{field}"), &rust)),
        );
    }
    let (keyword, index) = (if is_union { "union" } else { "struct" }, earlier.len());
    let _ = writeln!(
        source,
        "typedef {keyword}{} {{ {body}}} S{index};",
        attribute(random, 6)
    );
    leaves
}

fn attribute(random: &mut Random, rarity: usize) -> String {
    match random.below(rarity) {
        0 => " __attribute__((packed))".into(),
        1 => format!(" __attribute__((aligned({})))", 2 << random.below(6)),
        _ => String::new(),
    }
}

#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn rust_reads_each_field_where_the_device_wrote_it() {
    let (mut random, mut all) = (Random(13), Vec::new());
    let (mut source, mut checks) = (String::new(), String::new());
    for index in 0..STRUCTS {
        let leaves = record(&mut random, &all, &mut source);
        // The second element shows the size too.
        let _ = writeln!(source, "kernel void fill{index}(global S{index} *out) {{");
        let _ = writeln!(
            checks,
            "    let mut out = queue.zeros(2)?;\n    kernels.fill{index}(&queue, 1, &mut out)?;"
        );
        let _ = writeln!(checks, "    let second = queue.download(&out)?[1];");
        for (Leaf { c, rust }, value) in leaves.iter().zip(1..) {
            let _ = writeln!(source, "    out[1]{c} = {value};");
            let read = rust.iter().fold("second".to_owned(), |read, step| {
                format!("({{ {read} }}){step}")
            });
            let _ = writeln!(
                checks,
                "    assert_eq!({read} as i64, {value}, \"S{index}{c}\");\n    count += 1;"
            );
        }
        source += "}\n";
        all.push(leaves);
    }
    for shown in ["packed", "aligned", "union", "t3 f", "S0 f"] {
        assert!(source.contains(shown), "{shown}");
    }

    let project = Project::new();
    let main = format!(
        "mod structs;\n\n#[rustfmt::skip]\n#[allow(unused_braces, clippy::all)]\nfn main() -> opencl_rt::Result<()> {{
    let context = opencl_rt::Context::new(&opencl_rt::Device::best()?)?;
    let (queue, kernels, mut count) = (context.queue()?, structs::Kernels::new(&context)?, 0);
{checks}    print!(\"{{count}}\");\n    Ok(())\n}}\n"
    );
    project.program(NAME, &dependency("opencl-rt"), main);
    let file = project.member(NAME).join("src/structs.cl");
    write(&file, source);
    KernelGenerator::new(&file)
        .generate(file.with_extension("rs"))
        .unwrap();
    build_cleanly(&project);
    for driver in drivers(&["portable", "intel", "oclgrind"]) {
        assert_eq!(
            succeed(&mut on_driver(&project, NAME, driver)),
            all.concat().len().to_string()
        );
    }
}
