//! What printing a program and one of its functions keep.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use crate::bounds::Plan;
use crate::ir::code::{Code, Definition, Expression, FunctionId, Span, VariableId};

/// The checked source, and what the runtime needs to put a bad access into words.
#[derive(Default)]
pub(crate) struct Checked {
    pub text: String,
    /// The source's checks give their index here, plus one.
    pub sites: Vec<Site>,
    /// The names of kernels and variables. The first is that of a null pointer.
    pub names: Vec<String>,
    /// Tells this source's reports from those of others.
    pub id: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub file: String,
    pub line: usize,
    pub writes: bool,
    /// What the index counts, such as `element` or `row`.
    pub unit: &'static str,
    /// The index of the variable's name, where that is always the same.
    pub name: usize,
}

/// Each new text, after the bytes whose place it takes.
pub(super) type Edits = Vec<(Span, String)>;

/// What all kernels of a program share.
#[derive(Default)]
pub(super) struct Shared {
    pub checked: Checked,
    pub sites: HashMap<Site, usize>,
    /// The name of each copy of a function, by the function and the copy's text.
    pub copies: HashMap<(FunctionId, String), String>,
    /// The text that takes the place of each function's item.
    pub replacements: BTreeMap<usize, String>,
    pub needs_samplers: bool,
}

/// Prints one function for one kernel.
pub(super) struct Printer<'a> {
    pub code: &'a Code,
    pub plan: &'a Plan,
    pub shared: &'a mut Shared,
    /// The names of this kernel's copies of functions.
    pub copies: &'a mut HashMap<FunctionId, String>,
    pub function: FunctionId,
    pub definition: &'a Definition,
    pub is_kernel: bool,
    /// Declarations of the copies that it calls before they are defined.
    pub prototypes: String,
    /// What the bits of each sampler variable are called.
    pub samplers: HashMap<VariableId, String>,
    pub temporaries: usize,
    /// What the function needs at its start.
    pub declarations: String,
    pub deferred: Option<Deferred>,
    pub labels: Labels,
}

/// The offset of each jump that has a meeting, until its target is printed.
#[derive(Default)]
pub(super) struct Labels {
    pub breaks: Vec<usize>,
    pub continues: Vec<usize>,
    pub returns: Vec<usize>,
    /// Where the body of the innermost loop starts.
    pub body: Option<usize>,
}

/// The tests that follow the loop which is being printed.
pub(super) struct Deferred {
    /// Where the loop starts. A variable that is declared before is still in scope after it.
    pub start: usize,
    pub tests: String,
}

/// Statements that come before a value. With any, the whole is a statement expression.
#[derive(Default)]
pub(super) struct Block(pub String);

impl Block {
    pub fn giving(self, value: &str) -> String {
        match self.0.is_empty() {
            true => format!("({value})"),
            false => format!("({{ {}{value}; }})", self.0),
        }
    }
}

impl Shared {
    pub fn name(&mut self, name: &str) -> usize {
        let names = &mut self.checked.names;
        names
            .iter()
            .position(|known| known == name)
            .unwrap_or_else(|| {
                names.push(name.into());
                names.len() - 1
            })
    }

    pub fn append(&mut self, item: usize, text: &str) {
        self.replacements
            .entry(item)
            .or_default()
            .extend(["\n", text]);
    }
}

impl<'a> Printer<'a> {
    pub fn new(
        code: &'a Code,
        plan: &'a Plan,
        shared: &'a mut Shared,
        copies: &'a mut HashMap<FunctionId, String>,
        function: FunctionId,
    ) -> Self {
        let Ok(definition) = &code.functions[function].definition else {
            unreachable!("a kernel has a plan only if all that it calls is understood")
        };
        Self {
            code,
            plan,
            shared,
            copies,
            function,
            definition,
            is_kernel: false,
            prototypes: String::new(),
            samplers: HashMap::new(),
            temporaries: 0,
            declarations: String::new(),
            deferred: None,
            labels: Labels::default(),
        }
    }

    pub fn text(&self, span: &Span) -> &'a str {
        &self.code.text[span.clone()]
    }

    /// Declares a temporary, and returns its name.
    pub(super) fn keep(&mut self, block: &mut Block, ty: &str, value: &str) -> String {
        self.temporaries += 1;
        _ = write!(block.0, "{ty} clrt_{} = {value}; ", self.temporaries);
        format!("clrt_{}", self.temporaries)
    }

    /// A call of `check`, one of the functions of `checks.h`, for the access that `place` makes.
    pub fn test(
        &mut self,
        check: &str,
        place: &Expression,
        about: About<'_>,
        arguments: &str,
    ) -> String {
        let written = self.code.place(place.span.start);
        let site = Site {
            file: written.file_name(),
            line: written.line,
            writes: about.writes,
            unit: about.unit,
            name: about.name.map_or(0, |name| self.shared.name(name)),
        };
        let sites = &mut self.shared.checked.sites;
        let number = self.shared.sites.entry(site).or_insert_with_key(|site| {
            sites.push(site.clone());
            sites.len()
        });
        let steers = if self.plan.steering.contains(&place.id) {
            " | clrt_steers"
        } else {
            ""
        };
        let test = format!("{check}(clrt, {number}{steers}, {arguments})");
        match self.plan.proof.sites.contains(&place.id) {
            true => format!("(clrt_proved || {test})"),
            false => test,
        }
    }
}

/// What an error says of an access.
#[derive(Clone, Copy)]
pub(super) struct About<'a> {
    pub writes: bool,
    pub unit: &'static str,
    /// `None` where only the pointer knows it.
    pub name: Option<&'a str>,
}

/// The bytes `span` of `text`, with each edit's text in place of its bytes. No two edits overlap.
pub(super) fn splice(text: &str, span: Span, mut edits: Edits) -> String {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut spliced, mut offset) = (String::new(), span.start);
    for (edited, new) in &edits {
        spliced += text.get(offset..edited.start).unwrap_or(MISPLACED);
        // The new text may start with a name, where that of `else(x)` or `do*p` starts with a sign.
        if spliced.ends_with(char::is_alphabetic) && !edited.is_empty() {
            spliced += " ";
        }
        spliced += new;
        offset = edited.end;
    }
    spliced + text.get(offset..span.end).unwrap_or(MISPLACED)
}

/// Keeps a source whose edits overlap from compiling, which leaves its kernel unchecked.
const MISPLACED: &str = "\n#error the checks have misread this text\n";
