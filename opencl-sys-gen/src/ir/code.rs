//! The code of a program's kernels, after the preprocessor, as far as the checks understand it.
//!
//! A function with anything else in it has an [`Obstacle`] in place of its body.

use std::ops::Range;

use super::source::{Number, Place};

/// Every name that the checked source adds starts with this.
pub(crate) const PREFIX: &str = "clrt_";

/// Bytes of [`Code::text`].
pub(crate) type Span = Range<usize>;
/// An index into [`Code::variables`].
pub(crate) type VariableId = usize;
/// An index into [`Code::functions`].
pub(crate) type FunctionId = usize;

pub(crate) struct Code {
    /// All files as one text, with no directives but pragmas.
    pub text: String,
    /// The offset of each line of the text, and where the user wrote it.
    pub lines: Vec<(usize, Place)>,
    pub items: Vec<Item>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    /// The constants that are chosen at load, each with its default if it is an integer.
    pub constants: Vec<(String, i128)>,
}

/// Why code cannot be checked.
#[derive(Clone)]
pub(crate) struct Obstacle {
    pub place: Place,
    pub reason: String,
}

/// A declaration outside all functions, or a function.
pub(crate) struct Item {
    pub span: Span,
    pub is_function: bool,
    /// Why no checked code may use it, or a type or a variable that it names.
    pub obstacle: Option<Obstacle>,
    /// Whether a constant that is chosen at load, or by the device, takes part in it.
    pub is_chosen: bool,
}

pub(crate) struct Function {
    pub name: String,
    /// The index of its definition in [`Code::items`].
    pub item: usize,
    pub definition: Result<Definition, Obstacle>,
}

pub(crate) struct Definition {
    pub params: Vec<VariableId>,
    /// What stands between the parentheses.
    pub param_list: Span,
    pub result: Type,
    pub body: Statement,
}

pub(crate) struct Variable {
    pub name: String,
    pub ty: Type,
    pub space: Space,
    /// The alignment that it is sure to have. For a pointer, this is about what it points to.
    pub align: u64,
    /// Whether an attribute gives the variable itself an alignment, which may be any.
    pub has_alignment: bool,
    /// Whether writing it is forbidden. For a pointer, this is about what it points to.
    pub is_const: bool,
    /// Whether a pointer or an index may reach it. Otherwise only its name does.
    pub is_in_memory: bool,
    /// Whether anything but its initializer gives it a value.
    pub is_assigned: bool,
    pub is_param: bool,
    /// The value of an integer `constant` that no load can change.
    pub value: Option<i128>,
    /// An array's lengths, if a constant may change them and its declarator has them all.
    pub lengths: Vec<Expression>,
    /// From its type to the end of its declarator, without the initializer.
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Global,
    Constant,
    Local,
    /// Also the generic space of OpenCL C 2.0. Neither is written with a qualifier.
    Private,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Type {
    pub shape: Shape,
    /// As OpenCL C can spell it, without qualifiers. Empty for a pointer.
    pub name: String,
    /// For a 64-bit device, and with the default of each constant.
    pub size: u64,
    pub align: u64,
    /// The alignment that goes with `name`. A typedef may give `align` another value.
    pub named_align: u64,
    /// Whether some of its bytes belong to no value: padding, or the fourth lane of a `float3`.
    pub has_holes: bool,
    pub is_volatile: bool,
    /// Whether no constant that is chosen at load can change the layout.
    pub is_fixed: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Shape {
    Void,
    Bool,
    /// An enum counts as its integer.
    Number(Number),
    Pointer(Space, Box<Type>),
    Array(Box<Type>),
    Record {
        has_union: bool,
    },
    Image {
        /// Whether a work-item can read what another has written.
        is_read_write: bool,
    },
    Sampler,
    /// An atomic, which only built-in functions touch, or an event.
    Opaque,
}

pub(crate) struct Statement {
    pub span: Span,
    pub kind: StatementKind,
}

pub(crate) enum StatementKind {
    /// With no statements, also an empty statement.
    Block(Vec<Statement>),
    Expression(Expression),
    /// Each variable, with its initializer.
    Declaration(Vec<(VariableId, Option<Expression>)>),
    If(Expression, Box<Statement>, Option<Box<Statement>>),
    Loop(Box<Loop>),
    /// The statements of the body, and whether a label comes before each.
    Switch(Expression, Vec<(bool, Statement)>),
    Break,
    Continue,
    Return(Option<Expression>),
}

pub(crate) struct Loop {
    pub start: Option<Statement>,
    pub condition: Option<Expression>,
    pub step: Option<Expression>,
    pub body: Statement,
    /// False for `do`, whose condition comes after the body.
    pub tests_first: bool,
    /// The variables that a turn of the loop may change.
    pub assigned: Vec<VariableId>,
}

pub(crate) struct Expression {
    /// Tells expressions apart, which their spans do not.
    pub id: usize,
    pub span: Span,
    pub ty: Type,
    pub kind: Kind,
}

type Operand = Box<Expression>;

/// Parentheses are left out, and `a[i]` is `*(a + i)`.
pub(crate) enum Kind {
    /// A number, an enumerator or a constant's name; with its value, if that is a whole number
    /// that no load can change.
    Literal(Option<i128>),
    Null,
    /// As clang prints it: in one piece, and with only the escapes that it needs.
    String(String),
    /// A sampler that is made of flags.
    Sampler(Sampling),
    Variable(VariableId),
    Deref(Operand),
    /// With the member's offset, under the default of each constant.
    Member(Operand, String, u64),
    /// Lanes of a vector by their names, such as `xy`.
    Lanes(Operand, String),
    /// A lane of a vector by its index.
    Lane(Operand, Operand),
    Address(Operand),
    /// The address of an array's first element.
    Decay(Operand),
    /// A pointer, `+` or `-`, and an integer.
    Offset(Operand, &'static str, Operand),
    /// A conversion to the expression's type, and whether the source writes it out.
    Convert(Operand, bool),
    Unary(&'static str, Operand),
    /// Also the comma.
    Binary(Operand, &'static str, Operand),
    Choice(Operand, Operand, Operand),
    /// The operator is that of a compound assignment, without its `=`.
    Assign(Operand, Option<&'static str>, Operand),
    /// `+` for `++` or `-` for `--`, and whether that follows its operand.
    Step(Operand, &'static str, bool),
    Call(FunctionId, Vec<Expression>),
    BuiltIn(String, Vec<Expression>),
    /// The values of an initializer or of a literal vector or struct. The rest of its text stays.
    List(Vec<Expression>),
    /// `sizeof` or one of its kin, of an expression that is not evaluated.
    Measure(String, Operand),
}

/// How a sampler treats coordinates. The runtime passes the same bits for a sampler argument.
#[derive(Clone, Copy)]
pub(crate) struct Sampling(pub u32);

impl Sampling {
    pub const UNCLAMPED: u32 = 1;
    pub const NORMALIZED: u32 = 2;
    pub const LINEAR: u32 = 4;
    pub const REPEATS: u32 = 8;
}

/// The index of the item that has the byte at `offset`.
pub(crate) fn containing(items: &[Item], offset: usize) -> usize {
    (items.partition_point(|item| item.span.start <= offset)).saturating_sub(1)
}

impl Code {
    pub fn place(&self, offset: usize) -> &Place {
        let after = self.lines.partition_point(|(start, _)| *start <= offset);
        &self.lines[after.saturating_sub(1)].1
    }

    pub fn obstacle(&self, offset: usize, reason: impl Into<String>) -> Obstacle {
        Obstacle {
            place: self.place(offset).clone(),
            reason: reason.into(),
        }
    }
}

impl Definition {
    pub fn takes_struct(&self, code: &Code) -> bool {
        let is_struct =
            |id: &VariableId| matches!(code.variables[*id].ty.shape, Shape::Record { .. });
        self.params.iter().any(is_struct)
    }
}

impl Type {
    pub fn number(&self) -> Option<Number> {
        match self.shape {
            Shape::Number(number) => Some(number),
            _ => None,
        }
    }

    /// A pointer's address space and the type that it points to.
    pub fn pointer(&self) -> Option<(Space, &Self)> {
        match &self.shape {
            Shape::Pointer(space, target) => Some((*space, target)),
            _ => None,
        }
    }

    pub fn is_pointer(&self) -> bool {
        self.pointer().is_some()
    }

    pub fn is_array(&self) -> bool {
        matches!(self.shape, Shape::Array(_))
    }

    pub fn is_vector(&self) -> bool {
        self.number().is_some_and(|number| number.lanes > 1)
    }

    /// What an array of any number of dimensions is made of. Any other type gives itself.
    pub fn innermost(&self) -> &Self {
        match &self.shape {
            Shape::Array(element) => element.innermost(),
            _ => self,
        }
    }
}

impl Expression {
    /// Whether this is a part of a record that is or has a union.
    pub fn is_through_union(&self) -> bool {
        match &self.kind {
            Kind::Member(whole, ..) => {
                whole.ty.shape == Shape::Record { has_union: true } || whole.is_through_union()
            }
            Kind::Lanes(whole, _) | Kind::Lane(whole, _) => whole.is_through_union(),
            _ => false,
        }
    }

    /// The variable or the `*pointer` that this is, or is a member or a lane of. `None` for a value
    /// that has no place in memory.
    pub fn root(&self) -> Option<&Self> {
        match &self.kind {
            Kind::Variable(_) | Kind::Deref(_) => Some(self),
            Kind::Member(whole, ..) | Kind::Lanes(whole, _) | Kind::Lane(whole, _) => whole.root(),
            _ => None,
        }
    }

    /// The expression without the conversions that the source does not write out.
    pub fn as_written(&self) -> &Self {
        match &self.kind {
            Kind::Convert(operand, false) => operand.as_written(),
            _ => self,
        }
    }
}
