//! What reading a text keeps, and its functions and variables.

use std::collections::{HashMap, HashSet};

use clang_sys::*;

use super::flags::Flags;
use super::{hiding, types};
use crate::ir::code::{
    Code, Definition, Expression, FunctionId, Obstacle, Shape, Space, Span, Type, Variable,
    VariableId, containing,
};
use crate::parse::cursor::{Cursor, Evaluated};
use crate::parse::kernels::params::is_kernel;
use crate::parse::kernels::words::{is_word, words_of};

pub(super) struct Reader<'a> {
    pub code: Code,
    pub types: types::Types,
    /// The [`outline`](crate::parse::kernels::preprocess::outline) of the text.
    pub outline: String,
    pub depths: Vec<i32>,
    /// The ids of the declarations at the top of the text.
    pub declared: HashSet<usize>,
    /// The names that those declare, but for functions, and the types of clang's header.
    pub outer_names: HashSet<String>,
    pub flags: Flags,
    /// The macros that are left in the text: each stands for one value.
    pub macros: &'a HashSet<String>,
    /// By the id of the definition.
    pub functions: HashMap<usize, FunctionId>,
    pub function_names: &'a HashSet<String>,
    /// Where this function has its own name, each call that is printed anew, and each flag that
    /// is only a value.
    pub understood: Vec<usize>,
    pub variables: HashMap<usize, VariableId>,
    /// The target of each assignment so far.
    pub assignments: Vec<VariableId>,
    /// Each variable that has been named so far, and once more with `true` if it is then assigned whole.
    pub uses: Vec<(VariableId, bool)>,
    pub expressions: usize,
}

pub(super) const UNWRITTEN_LENGTH: &str =
    "a `--const` may change the length of this array, which is not written here";
pub(super) const KEPT_IN_MEMORY: &str = "a pointer is kept in memory";

pub(super) type Read<T> = Result<T, Obstacle>;

/// For each offset of an outline, how many parentheses are open before it.
pub(super) fn depths(outline: &str) -> Vec<i32> {
    let after_each = outline.bytes().scan(0, |depth, byte| {
        *depth += i32::from(byte == b'(') - i32::from(byte == b')');
        Some(*depth)
    });
    [0].into_iter().chain(after_each).collect()
}

impl Reader<'_> {
    pub fn refuse<T>(&self, cursor: Cursor<'_>, reason: impl Into<String>) -> Read<T> {
        Err(self.code.obstacle(self.span(cursor).start, reason))
    }

    pub fn unknown<T>(&self, cursor: Cursor<'_>) -> Read<T> {
        let text = self.code.text.get(self.span(cursor)).unwrap_or_default();
        let words = text.split_whitespace();
        let start = String::from_iter(Vec::from_iter(words.take(8)).join(" ").chars().take(40));
        self.refuse(
            cursor,
            format!("the checks do not know the construct `{start}`"),
        )
    }

    /// A part of the outline. Empty if the span is not in the text.
    pub fn text(&self, span: Span) -> &str {
        self.outline.get(span).unwrap_or_default()
    }

    /// What clang calls the end of `(float4)(x)`, and of all that ends with it, lacks a parenthesis.
    pub fn span(&self, cursor: Cursor<'_>) -> Span {
        let Span { start, mut end } = cursor.offsets();
        while self.depths.get(end) > self.depths.get(start) {
            end += 1;
        }
        start..end
    }

    /// What follows a variable's `=`. Its other children are lengths and attributes.
    pub fn initializer<'c>(&self, variable: Cursor<'c>) -> Option<Cursor<'c>> {
        let name_at = variable.location().offset;
        let follows_sign = |child: &Cursor<'_>| {
            self.text(name_at..child.offsets().start)
                .trim_end()
                .ends_with('=')
        };
        variable
            .children()
            .into_iter()
            .filter(|child| child.is_expression())
            .rfind(follows_sign)
    }

    pub fn definition(&mut self, cursor: Cursor<'_>) -> Read<Definition> {
        self.types.names.clear();
        self.understood = vec![cursor.location().offset];
        let children = cursor.children();
        let body = children
            .iter()
            .rfind(|child| child.kind() == CXCursor_CompoundStmt);
        let after_name = cursor.location().offset + cursor.name().len();
        let open = self.outline[after_name..]
            .find('(')
            .map(|at| after_name + at + 1);
        let (Some(body), Some(open), Some(result)) =
            (body, open, self.types.read(cursor.result_type()))
        else {
            return self.unknown(cursor);
        };
        let param_list = open..self.end_of_declarator(open, ")");
        if (cursor.params().iter()).any(|param| param.offsets().start > param_list.end) {
            return self.refuse(cursor, "the parameters' types stand after the parentheses");
        }
        if let Some(at) = self.type_in_parentheses(self.span(cursor)) {
            let reason = "a type is declared in an expression or among parameters";
            return Err(self.code.obstacle(at, reason));
        }
        // A helper's copy has no attributes. A kernel keeps its own, and with these it may never run.
        let has_no_effect =
            |child: &Cursor<'_>| matches!(child.kind(), CXCursor_ConstAttr | CXCursor_PureAttr);
        if is_kernel(&cursor) && children.iter().any(has_no_effect) {
            return self.refuse(cursor, "a kernel is `const` or `pure`");
        }
        // The checked source has no prototypes of kernels, and gives a helper's pointers other names.
        let item = self.code.items[containing(&self.code.items, open)]
            .span
            .clone();
        let is_inherited =
            |child: &Cursor<'_>| child.is_attribute() && !item.contains(&child.offsets().start);
        let mut in_params = cursor.params().into_iter().flat_map(Cursor::descendants);
        if is_kernel(&cursor) && children.iter().any(is_inherited) {
            return self.refuse(cursor, "an attribute stands only on a kernel's prototype");
        } else if let Some(name) = in_params
            .find(|part| part.is_expression() && part.referenced().kind() == CXCursor_ParmDecl)
        {
            return self.refuse(name, "the type of a parameter names another");
        }
        let params = cursor.params().into_iter().map(|param| self.declare(param));
        let definition = Definition {
            params: params.collect::<Read<_>>()?,
            param_list,
            result,
            body: self.statement(*body)?,
        };
        // On one driver, such a kernel gets its structs only if it is inlined.
        let head = item.start..self.span(*body).start;
        if is_kernel(&cursor)
            && definition.takes_struct(&self.code)
            && self.text(head).contains("noinline")
        {
            return self.refuse(cursor, "a kernel that takes a struct is `noinline`");
        }
        self.understood.sort_unstable();
        let (span, names) = (self.span(cursor), self.function_names);
        hiding::kept_call(
            &self.code,
            &self.outline,
            span.clone(),
            names,
            &self.understood,
        )
        .map_or(Ok(()), Err)?;
        let is_unread = |at: &usize| self.understood.binary_search(at).is_err();
        if let Some(at) = self
            .flags
            .uses(&self.outline, span)
            .into_iter()
            .find(is_unread)
        {
            let name = words_of(&self.outline[at..]).next().unwrap_or_default();
            let reason =
                format!("a type or a constant is made from `{name}`, on which compilers differ");
            return Err(self.code.obstacle(at, reason));
        }
        match hiding::find(cursor, &self.outer_names, &self.types.names) {
            Some(inner) => self.refuse(
                inner,
                format!("`{}` hides a name that the checks need", inner.name()),
            ),
            None => Ok(definition),
        }
    }

    /// Notes that no type or constant is made from the flags in `value`.
    pub fn pass_flags(&mut self, value: Cursor<'_>) {
        self.understood
            .extend(self.flags.uses(&self.outline, self.span(value)));
    }

    /// Casts and parameters are printed anew from their types, which would lose such a declaration.
    fn type_in_parentheses(&self, function: Span) -> Option<usize> {
        let text = self.text(function.clone());
        let keywords = ["enum", "struct", "union"].map(|keyword| text.match_indices(keyword));
        let mut starts = (keywords.into_iter().flatten())
            .filter(|(at, keyword)| {
                !text[..*at].ends_with(is_word) && !text[at + keyword.len()..].starts_with(is_word)
            })
            .map(|(at, _)| function.start + at);
        starts.find(|at| {
            self.depths[*at] > 0
                && self.outline[self.end_of_declarator(*at, "{),;=")..].starts_with('{')
        })
    }

    pub fn declare(&mut self, cursor: Cursor<'_>) -> Read<VariableId> {
        let (declared, name_at) = (cursor.ty(), cursor.location().offset);
        let ty = match cursor.kind() {
            CXCursor_ParmDecl => self.types.read_value(declared),
            _ => self.types.read(declared),
        };
        let mut ty = self.known(cursor, ty)?;
        let start = self.span(cursor).start;
        let end = match self.initializer(cursor) {
            Some(value) => {
                start
                    + self
                        .text(start..self.span(value).start)
                        .rfind('=')
                        .unwrap_or(0)
            }
            // Attributes may follow what clang calls the end.
            None => self.end_of_declarator(self.span(cursor).end, ",;)"),
        };
        self.keep_lengths(cursor, &mut ty, name_at..end)?;
        let canonical = declared.canonical();
        let qualified = match canonical.kind() {
            CXType_Pointer => canonical.pointee(),
            _ => canonical,
        };
        let may_show_holes = ty.has_holes && ty.shape == Shape::Record { has_union: true };
        let space = match cursor.kind() {
            CXCursor_ParmDecl => Space::Private,
            _ => types::space(declared),
        };
        if ty.is_pointer() && space != Space::Private {
            return self.refuse(cursor, "a pointer is kept in memory");
        }
        let value = match cursor.evaluate() {
            Some(Evaluated::Int { value, .. })
                if space == Space::Constant && self.types.is_fixed(cursor) =>
            {
                Some(value)
            }
            _ => None,
        };
        // An attribute can also lower a variable's alignment, and libclang does not tell its value.
        let has_alignment = cursor.has_alignment();
        let align = match ty.pointer() {
            Some((_, target)) => target.align,
            None if has_alignment => 1,
            None => ty.align,
        };
        let lengths = self.lengths(cursor, &ty, name_at..end);
        self.variables
            .insert(cursor.id(), self.code.variables.len());
        self.code.variables.push(Variable {
            name: cursor.name(),
            is_const: qualified.is_const() || types::space(qualified) == Space::Constant,
            is_in_memory: ty.is_array() || may_show_holes || space == Space::Local,
            is_assigned: false,
            is_param: cursor.kind() == CXCursor_ParmDecl,
            value,
            lengths,
            span: start..end,
            space,
            align,
            has_alignment,
            ty,
        });
        Ok(self.code.variables.len() - 1)
    }

    /// Gives the array that a pointer leads to the lengths that `declarator` ends with, where a constant
    /// that is chosen at load may change them. clang knows only their default values.
    pub fn keep_lengths(
        &mut self,
        cursor: Cursor<'_>,
        ty: &mut Type,
        declarator: Span,
    ) -> Read<()> {
        let target = match &mut ty.shape {
            Shape::Pointer(_, target) if !target.is_fixed => target,
            _ => return Ok(()),
        };
        let Some(first) = target.name.find('[') else {
            return Ok(());
        };
        let (text, mut depth, mut starts) = (self.text(declarator.clone()), 0, Vec::new());
        for (at, letter) in text.char_indices() {
            if letter == '[' && depth == 0 {
                starts.push(at);
            }
            depth += i32::from(letter == '[') - i32::from(letter == ']');
        }
        let start = starts.iter().nth_back(target.name.matches('[').count() - 1);
        // An attribute may have brackets of its own.
        let end = text.rfind(']').filter(|_| !text.contains("__attribute"));
        let Some((start, end)) = start.zip(end) else {
            return self.refuse(cursor, UNWRITTEN_LENGTH);
        };
        let written = &self.code.text[declarator][*start..=end];
        target.name.replace_range(first.., written);
        self.types.names.insert(target.name.clone());
        Ok(())
    }

    /// The lengths in the declarator of a variable whose layout a constant may change.
    fn lengths(&mut self, variable: Cursor<'_>, ty: &Type, declarator: Span) -> Vec<Expression> {
        let mut written = variable.children();
        written.retain(|child| {
            !ty.is_fixed && child.is_expression() && declarator.contains(&child.offsets().start)
        });
        written.sort_by_key(|length| length.offsets().start);
        // An expression takes such an enumerator as an `int`, and the declarator as what it is.
        let may_widen = |part: Cursor<'_>| {
            let named = part.referenced();
            named.kind() == CXCursor_EnumConstantDecl && !self.types.is_fixed(named)
        };
        if variable.descendants().into_iter().any(may_widen) {
            return Vec::new();
        }
        let (earlier, assignments) = (self.understood.len(), self.assignments.len());
        let lengths: Read<Vec<_>> = written
            .into_iter()
            .map(|length| self.expression(length))
            .collect();
        // The declarator keeps its text.
        self.understood.truncate(earlier);
        // The compiler folds a length, and so makes no assignment in it.
        if self.assignments.len() > assignments {
            return Vec::new();
        }
        let dimensions = variable.ty().canonical().spelling().matches('[').count();
        lengths
            .ok()
            .filter(|lengths| lengths.len() == dimensions)
            .unwrap_or_default()
    }

    /// The offset of the first of `ends` from `start` on that is in no brackets.
    pub fn end_of_declarator(&self, start: usize, ends: &str) -> usize {
        let mut depth = 0;
        let is_end = |letter: char| {
            let is_end = depth == 0 && ends.contains(letter);
            depth += i32::from("([{".contains(letter)) - i32::from(")]}".contains(letter));
            is_end
        };
        let rest = &self.outline[start..];
        start + rest.find(is_end).unwrap_or(rest.len())
    }

    /// The type of `cursor`, or the reason why it has none that the checks know.
    pub fn known(&self, cursor: Cursor<'_>, ty: Option<Type>) -> Read<Type> {
        let spelling = || cursor.ty().canonical().spelling().replace("__private ", "");
        match ty {
            Some(ty) => Ok(ty),
            None if spelling().contains('*') => self.refuse(cursor, "a pointer is kept in memory"),
            None => self.refuse(
                cursor,
                format!("the checks do not know the type `{}`", spelling()),
            ),
        }
    }
}
