//! A seeded header of ordinary and awkward C, with a body for each function.

use std::collections::BTreeSet;

use crate::added::Fact;

const INCLUDES: [&str; 8] = [
    "endian",
    "float",
    "limits",
    "stdarg",
    "stddef",
    "stdint",
    "sys/types",
    "time",
];
const NUMBERS: [&str; 16] = [
    "char",
    "unsigned char",
    "short",
    "int",
    "unsigned",
    "long",
    "unsigned long long",
    "float",
    "double",
    "size_t",
    "int16_t",
    "uint64_t",
    "wchar_t",
    "off_t",
    "uint_fast16_t",
    "cl_ulong",
];
const CONDITIONS: [&str; 7] = [
    "ULONG_MAX > 0xffffffffUL",
    "__BYTE_ORDER == __LITTLE_ENDIAN",
    "BYTE_ORDER == BIG_ENDIAN",
    "CHAR_MIN < 0",
    "defined(__SSE2__)",
    "__STDC_VERSION__ > 201112L",
    "DBL_MANT_DIG == 53 && __has_include(<unistd.h>)",
];
const CONSTANTS: [&str; 12] = [
    "UINT64_C(5)",
    "INT_MAX",
    "FLT_EPSILON",
    "(1UL << 40)",
    "LONG_MIN",
    "((size_t)-1)",
    "DBL_MAX",
    "sizeof(struct timespec)",
    "((off_t)-2)",
    "(1 << 31)",
    "INT8_MIN",
    "\"a\" \"b\"",
];
/// Members that Rust has nothing for.
const UNBOUND: [&str; 3] = [
    "int bits : 3;",
    "long double wide;",
    "struct { char before; int after __attribute__((packed)); } packed;",
];

/// How sure it is that something is bound. A part that is less sure makes the whole so.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Bound {
    Always,
    /// A type that an attribute realigns may be refused by value.
    ByPointer,
    Never,
}

#[derive(Clone)]
struct Type {
    c: String,
    /// The ways from a value to two of its numbers, as both languages write them.
    leaves: [String; 2],
    bound: Bound,
}

#[derive(Default)]
pub struct RandomHeader {
    pub header: String,
    pub bodies: String,
    state: u64,
    types: Vec<Type>,
    /// Each item's name in Rust, and what can be compared if it is bound.
    items: Vec<(String, Bound, Vec<Fact>)>,
}

impl RandomHeader {
    pub fn new(seed: u64) -> Self {
        let mut random = Self {
            state: seed,
            ..Self::default()
        };
        random
            .header
            .extend(INCLUDES.map(|name| format!("#include <{name}.h>\n")));
        for number in NUMBERS {
            random.add_number(number, Bound::Always);
        }
        for index in 0..150 {
            match random.below(8) {
                0 => random.typedef(&format!("number{index}")),
                1 => random.constants(&format!("K{index}")),
                2..=4 => random.record(&format!("record{index}")),
                _ => random.function(&format!("call{index}")),
            }
        }
        random
    }

    /// The facts of the items that are not `left_out`, after a check that those may be.
    pub fn facts(self, left_out: &BTreeSet<String>) -> Vec<Fact> {
        let mut all = Vec::new();
        for (name, bound, facts) in self.items {
            match (bound, left_out.contains(&name)) {
                (Bound::Always, true) => panic!("`{name}` is left out of\n{}", self.header),
                (Bound::Never, false) => panic!("no warning names `{name}` of\n{}", self.header),
                (_, true) => {}
                (_, false) => all.extend(facts),
            }
        }
        all
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state =
            (self.state.wrapping_mul(6364136223846793005)).wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % bound
    }

    fn pick<T: Clone>(&mut self, list: &[T]) -> T {
        list[self.below(list.len())].clone()
    }

    /// Half of all choices are plain numbers, so that many structs are small enough for registers.
    fn any_type(&mut self) -> Type {
        let count = self.pick(&[NUMBERS.len(), self.types.len()]);
        let index = self.below(count);
        self.types[index].clone()
    }

    fn add_number(&mut self, c: &str, bound: Bound) {
        self.types.push(Type {
            c: c.into(),
            leaves: Default::default(),
            bound,
        });
    }

    fn typedef(&mut self, name: &str) {
        let (condition, one, other) = (
            self.pick(&CONDITIONS),
            self.pick(&NUMBERS),
            self.pick(&NUMBERS),
        );
        if self.below(4) == 0 {
            // No Rust type is smaller than its alignment, but a field can lie at such an offset.
            self.header += &format!("typedef {one} {name} __attribute__((aligned(16)));\n");
            self.items.push((name.into(), Bound::Never, Vec::new()));
            return self.add_number(name, Bound::ByPointer);
        }
        self.header += &format!(
            "#if {condition}\ntypedef {one} {name};\n#else\ntypedef {other} {name};\n#endif\n"
        );
        self.items.push((
            name.into(),
            Bound::Always,
            Fact::of_layout(name, name).into(),
        ));
        self.add_number(name, Bound::Always);
    }

    fn constants(&mut self, name: &str) {
        let (value, first) = (
            self.pick(&CONSTANTS),
            self.pick(&["0", "-3", "0x80000000", "1L << 33"]),
        );
        let again = self.pick(&[format!("({name}_LAST - 1)"), format!("{name}_LAST")]);
        self.header += &format!(
            "#define {name} {value}\ntypedef enum {{ {name}_FIRST = {first}, {name}_LAST }} enum{name};\n\
             #define {name}_LAST {again}\n"
        );
        let constants = ["", "_FIRST", "_LAST"].map(|end| format!("{name}{end}"));
        let mut facts = Vec::from(constants.map(|name| Fact::value(format!("sys::{name}"), name)));
        facts.extend(Fact::of_layout(
            &format!("enum{name}"),
            &format!("enum{name}"),
        ));
        self.items.push((name.into(), Bound::Always, facts));
        self.add_number(&format!("enum{name}"), Bound::Always);
    }

    fn record(&mut self, name: &str) {
        let (mut body, mut leaves, mut bound) = (String::new(), Vec::new(), Bound::Always);
        let mut fields = Vec::from_iter((0..=self.below(3)).map(|index| format!("f{index}")));
        for field in &fields {
            let Type {
                c,
                leaves: inner,
                bound: inner_bound,
            } = self.any_type();
            let (member, step) = match self.below(12) {
                0 if inner_bound == Bound::Always => (format!("{c} {field}[3];"), "[2]"),
                1 => (format!("struct {{ char a; {c} b; }} {field};"), ".b"),
                2 => {
                    bound = bound.max(Bound::ByPointer);
                    (format!("{c} {field} __attribute__((aligned(32)));"), "")
                }
                _ => (format!("{c} {field};"), ""),
            };
            body += &member;
            leaves.extend(inner.map(|leaf| format!(".{field}{step}{leaf}")));
            bound = bound.max(inner_bound);
        }
        match self.below(20) {
            0 => (body, bound) = (body + self.pick(&UNBOUND), Bound::Never),
            1 => body += "union { float real; int whole; };",
            2 => {
                body += "int _unused;";
                fields.push("_unused".into());
            }
            _ => {}
        }
        let keyword = self.pick(&["struct", "struct", "struct", "union"]);
        let (mut c, mut facts) = (name.to_owned(), Vec::new());
        let style = self.below(8);
        self.header += &match style {
            0 => {
                facts.extend(Fact::of_layout(
                    &format!("struct_{name}"),
                    &format!("struct {name}"),
                ));
                format!("typedef {keyword} {{ {body} }} {name};\nstruct {name} {{ char c[3]; }};\n")
            }
            1 if keyword == "union" => {
                bound = bound.max(Bound::ByPointer);
                format!(
                    "typedef union {{ {body} char all[4096]; }} {name} __attribute__((aligned(64)));\n"
                )
            }
            2 => {
                c = format!("{keyword} {name}");
                format!("{c} {{ {body} }};\n")
            }
            3 => format!("typedef {keyword} _{name} {{ {body} }} {name};\n"),
            _ => format!("typedef {keyword} {{ {body} }} {name};\n"),
        };
        facts.extend(Fact::of_layout(name, &c));
        facts.extend(fields.iter().map(|field| {
            Fact::value(
                format!("offset_of!(sys::{name}, {field})"),
                format!("offsetof({c}, {field})"),
            )
        }));
        let is_bound = if bound == Bound::Never {
            bound
        } else {
            Bound::Always
        };
        self.items.push((name.into(), is_bound, facts));
        self.types.push(Type {
            c,
            leaves: [leaves[0].clone(), leaves.pop().unwrap()],
            bound,
        });
    }

    /// A function that mixes the numbers in its arguments. Each language calls it.
    fn function(&mut self, name: &str) {
        let (mut params, mut arguments, mut bound) = (Vec::new(), Vec::new(), Bound::Always);
        let (mut sum, mut in_c, mut in_rust) = (String::new(), String::new(), String::new());
        for index in 0..=self.below(8) {
            let Type {
                c,
                leaves,
                bound: inner,
            } = self.any_type();
            params.push(format!("{c} p{index}"));
            arguments.push(format!("p{index}"));
            in_c += &format!("{c} p{index} = {{0}};");
            in_rust += &format!("let mut p{index} = blank(|p{index}| ARGUMENTS{index});");
            for leaf in leaves {
                let value = 1 + self.below(100);
                sum += &format!("sum = sum * 31 + (uint64_t)p{index}{leaf};");
                in_c += &format!("p{index}{leaf} = {value};");
                in_rust += &format!("p{index}{leaf} = {value} as _;");
            }
            bound = bound.max(inner);
        }
        let (params, list) = (params.join(", "), arguments.join(", "));
        // Rust learns each variable's type from a call that is never made.
        for (index, argument) in arguments.iter().enumerate() {
            let all = arguments
                .iter()
                .map(|other| if other == argument { other } else { "zeroed()" });
            let call = format!("sys::{name}({})", Vec::from_iter(all).join(", "));
            in_rust = in_rust.replace(&format!("ARGUMENTS{index}"), &call);
        }
        let (before, after) = match self.below(6) {
            0 if cfg!(target_arch = "x86_64") => ("__attribute__((ms_abi)) ", String::new()),
            1 => ("", format!(" __asm__(\"{name}_v2\")")),
            _ => ("", String::new()),
        };
        self.header += &format!("{before}uint64_t {name}({params}){after};\n");
        self.bodies += &format!(
            "{before}uint64_t {name}({params}) {{ uint64_t sum = 0; {sum} return sum; }}\n"
        );
        let rust = format!("{{ {in_rust} sys::{name}({list}) }}");
        let fact = Fact::value(rust, format!("({{ {in_c} {name}({list}); }})"));
        self.items.push((name.into(), bound, vec![fact]));
    }
}
