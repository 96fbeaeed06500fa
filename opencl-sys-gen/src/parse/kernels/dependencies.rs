//! Which of a program's names are made from which, going by the tokens that define them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use crate::parse::clang::Token;
use crate::parse::outline::{Outline, is_comment, lines};

/// A file's path, text and outline.
pub(super) type Text<'a> = (&'a Path, &'a str, &'a Outline);

/// How one name takes part in another.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// In a macro's body.
    Macro,
    /// In the declaration of a type, an enumerator or a variable.
    Declaration,
    /// In an `#if` around the definition.
    Condition,
}

/// Whether one of these is defined is the same on every device.
const SETTLED: [&str; 3] = ["__OPENCL_VERSION__", "__OPENCL_C_VERSION__", "__cplusplus"];

#[derive(Default)]
pub(super) struct Dependencies<'a> {
    /// For each token, the names that it takes part in. Each `#if` and each file has a name too,
    /// which starts with `#`.
    users: HashMap<String, Vec<(String, Link)>>,
    /// For each file, the innermost `#if` from each offset on.
    branches: Vec<BTreeMap<usize, String>>,
    /// Each token whose value an `#if` tests, after its file's index.
    pub tested: Vec<(usize, &'a Token)>,
}

impl<'a> Dependencies<'a> {
    /// Starts with the conditions.
    pub fn new(texts: &[Text<'a>]) -> Self {
        let mut this = Self::default();
        // The last text has the `-D`s, which settle a name that the source defines under `#ifndef`.
        let given = texts
            .last()
            .into_iter()
            .flat_map(|text| text.2.defines.values());
        let given = HashSet::<&String>::from_iter(given.map(|define| &define.name));
        for (file, text) in texts.iter().enumerate() {
            this.add_conditions(file, *text);
            for (offset, define) in text
                .2
                .defines
                .iter()
                .filter(|(_, define)| !given.contains(&define.name))
            {
                this.add(file, *offset, &define.name, [], Link::Macro);
            }
        }
        this
    }

    fn add_conditions(&mut self, file: usize, (path, text, outline): Text<'a>) {
        let whole = format!("#{}", path.file_name().unwrap_or_default().display());
        let (mut branches, mut open) = (BTreeMap::from([(0, whole.clone())]), vec![whole]);
        for line in lines(text, &outline.tokens) {
            let code = Vec::from_iter(line.iter().filter(|token| !is_comment(token)));
            let (directive, operands) = match &code[..] {
                [hash, directive, operands @ ..] if hash.text == "#" => {
                    (directive.text.as_str(), operands)
                }
                _ => continue,
            };
            let mut branch = open[open.len() - 1].clone();
            if directive == "include" {
                let path = String::from_iter(operands.iter().map(|token| token.text.as_str()));
                let name = path
                    .trim_matches(['"', '<', '>'])
                    .rsplit('/')
                    .next()
                    .unwrap_or_default();
                self.link(&branch, &format!("#{name}"), Link::Condition);
            } else if let ("undef", [name, ..]) = (directive, operands) {
                self.link(&branch, &name.text, Link::Condition);
            } else if directive.starts_with("if") {
                let inner = format!("#{file}:{}", code[0].offset);
                self.link(&branch, &inner, Link::Condition);
                open.push(inner.clone());
                branch = inner;
            } else if directive == "endif" && open.len() > 1 {
                open.pop();
            }
            branches.insert(code[0].offset, open[open.len() - 1].clone());
            if !directive.starts_with("if") && !directive.starts_with("elif") {
                continue;
            }
            let mut asks_if_defined = directive.ends_with("def");
            for token in operands.iter().filter(|token| token.text != "(") {
                if !asks_if_defined {
                    self.tested.push((file, token));
                }
                if !asks_if_defined || !SETTLED.contains(&token.text.as_str()) {
                    self.link(&token.text, &branch, Link::Condition);
                }
                asks_if_defined = token.text == "defined";
            }
        }
        self.branches.push(branches);
    }

    /// Notes that `name` is defined at this offset of a file, from `parts`.
    pub fn add<'p>(
        &mut self,
        file: usize,
        offset: usize,
        name: &str,
        parts: impl IntoIterator<Item = &'p str>,
        link: Link,
    ) {
        // A struct or an enum may have no name.
        if name.is_empty() {
            return;
        }
        self.link(
            &String::from(self.branch(file, offset)),
            name,
            Link::Condition,
        );
        for part in HashSet::<&str>::from_iter(parts) {
            self.link(part, name, link);
        }
    }

    fn link(&mut self, part: &str, user: &str, link: Link) {
        self.users
            .entry(part.into())
            .or_default()
            .push((user.into(), link));
    }

    /// The name of the innermost `#if` around this offset of a file, or else that of the file.
    pub fn branch(&self, file: usize, offset: usize) -> &str {
        let last = self.branches[file].range(..=offset).next_back();
        last.map_or("", |(_, branch)| branch)
    }

    /// Whether an `#if` asks about this token.
    pub fn is_asked_about(&self, token: &str) -> bool {
        let mut users = self.users.get(token).into_iter().flatten();
        users.any(|(_, link)| *link == Link::Condition)
    }

    /// Every token that takes part in some name.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        self.users.keys().map(String::as_str)
    }

    /// The roots, and all that is made from one by way of `links`, each with its root.
    pub fn reach<'r>(
        &'r self,
        roots: impl IntoIterator<Item = &'r str>,
        links: &[Link],
    ) -> HashMap<&'r str, &'r str> {
        let mut pending = Vec::from_iter(roots.into_iter().map(|root| (root, root)));
        let mut reached = HashMap::from_iter(pending.iter().copied());
        while let Some((part, root)) = pending.pop() {
            for (user, link) in self.users.get(part).into_iter().flatten() {
                if links.contains(link) && !reached.contains_key(user.as_str()) {
                    reached.insert(user, root);
                    pending.push((user, root));
                }
            }
        }
        reached
    }
}

/// The tokens of a declaration. They go on to the end of its declarator, since clang's range leaves
/// out an attribute and a macro's arguments.
pub(super) fn tokens_of(outline: &Outline, offsets: Range<usize>) -> impl Iterator<Item = &Token> {
    let first = outline
        .tokens
        .partition_point(|token| token.offset < offsets.start);
    let mut depth = 0;
    let is_inside = move |token: &&Token| {
        match token.text.as_str() {
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
        let is_end = depth < 0 || depth == 0 && [";", ",", "{", "}"].contains(&token.text.as_str());
        token.offset < offsets.end || !is_end
    };
    outline.tokens[first..].iter().take_while(is_inside)
}
