//! A kernel's values and what each is made from, with every call in place of its callee's body.
//!
//! A variable that only its name reaches gets a new node with each assignment. All other memory has
//! one node for each argument or variable, its *origin*. The conditions under which code runs form a
//! *path*, which is a chain of nodes too.

use std::collections::{BTreeSet, HashMap};

use crate::ir::code::{Space, Type, VariableId};
use crate::ir::kernels::Number;

pub(super) type NodeId = usize;

/// The path with no conditions.
pub(super) const ALWAYS: NodeId = 0;
/// Stands for the contents of all `read_write` images.
pub(super) const PIXELS: NodeId = 1;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub op: Op,
    pub ty: ValueType,
    /// The operands, then whatever else the value depends on.
    pub inputs: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum ValueType {
    Number(Number),
    Pointer,
    Other,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Op {
    /// Any value of its type.
    Unknown,
    Whole(i128),
    /// A name or a literal, by its text, that is the same for a whole launch.
    Named(String),
    /// The kernel's parameter with this index.
    Argument(usize),
    /// The member at this offset of a struct that is in no memory.
    Field(u64),
    /// An image's size along this axis.
    Side(u8),
    Unary(&'static str),
    Binary(&'static str),
    Convert,
    /// A built-in function whose result follows from its arguments and the work-item.
    Call(String),
    /// A vector that is made of its inputs.
    Vector,
    Lanes(String),
    /// One of its first inputs: the one that came by the path at the same index here.
    Merge(Vec<NodeId>),
    /// A variable at the top of a loop: its first input at first, and later its second. The paths
    /// are those that the two come by.
    Carried([NodeId; 2]),
    /// Its first input's path, and then its second input being true or false.
    Path(bool),
    /// The address of the origin with this index.
    Start(usize),
    /// A pointer, `+` or `-` its second input times its third in bytes.
    Offset(&'static str),
    /// The address of the member at this offset of what its input points to, if the offset is known.
    Member(Option<u64>),
    /// The address of the first element of the array that its input points to.
    Elements,
    /// A pointer that may see its memory as another type than it has.
    Pun,
}

/// The memory of one argument or variable.
pub(super) struct Origin {
    pub variable: VariableId,
    /// Stands for its contents.
    pub node: NodeId,
    /// Its size in bytes, unless it is an argument.
    pub size: NodeId,
    pub space: Space,
    pub has_holes: bool,
    /// Whether an access of another type may leave any of its bytes without a value.
    pub is_spoiled: bool,
    /// The index of the kernel's parameter, if it is one.
    pub argument: Option<usize>,
    /// How many blocks deep it is declared.
    pub depth: usize,
}

/// A read or a write of memory, on one way through the calls.
pub(super) struct Access {
    /// The id of the expression.
    pub site: usize,
    pub offset: usize,
    pub pointer: NodeId,
    pub align: u64,
    /// What is written.
    pub stored: Option<NodeId>,
    /// Whether its type has bytes that belong to no value.
    pub has_holes: bool,
    /// Whether a built-in function makes it, which the compiler holds to the type of its pointer.
    pub is_built_in: bool,
    /// Whether what is read may be a union's member that is larger than the one written.
    pub is_through_union: bool,
}

/// What the checked source tests at an access, on one way through the calls.
pub(super) struct Check {
    pub site: usize,
    pub offset: usize,
    pub path: NodeId,
    pub test: Test,
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    Memory {
        pointer: NodeId,
        size: NodeId,
        align: u64,
        writes: bool,
    },
    /// That one lane of `index` is below `length`.
    Index {
        index: NodeId,
        lane: u64,
        length: NodeId,
    },
    /// Nothing, as long as this sampler clamps.
    Clamps(NodeId),
    /// Nothing.
    Passes,
    /// Something that no range can show, for this reason.
    Always(&'static str),
}

/// One loop, on one way through the calls.
pub(super) struct Repetition {
    /// Where the loop starts in the text.
    pub offset: usize,
    /// Stands for whether there is another turn.
    pub goes_on: NodeId,
}

/// A pointer that is kept in a variable, or returned.
pub(super) struct Holder {
    pub pointer: NodeId,
    /// How many blocks deep the pointer lives on.
    pub depth: usize,
    pub offset: usize,
}

/// A function that all work-items of a group must call together.
pub(super) struct Barrier {
    /// `None` for one that the checked source adds.
    pub name: Option<String>,
    pub offset: usize,
    /// The path, and the arguments on which the work-items must agree.
    pub inputs: Vec<NodeId>,
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub origins: Vec<Origin>,
    pub accesses: Vec<Access>,
    pub loops: Vec<Repetition>,
    pub holders: Vec<Holder>,
    pub barriers: Vec<Barrier>,
    /// The node of each expression that has a check, for all ways through the calls together.
    pub sites: HashMap<usize, NodeId>,
    pub checks: Vec<Check>,
    /// Each operation that may overflow a signed integer: its expression's id, its node and its path.
    pub signed: Vec<(usize, NodeId, NodeId)>,
    /// The names of those that the kernel calls, such as `get_global_id`.
    pub work_item_functions: BTreeSet<String>,
    /// The nodes that differ between work-items by themselves, each with what it is and its offset.
    pub varying: HashMap<NodeId, (String, usize)>,
    /// The values that must be defined: indices, conditions, divisors and arguments.
    pub decisive: Vec<NodeId>,
    /// Each call of a function such as `work_group_any`: its expression's id, its result and its arguments.
    pub exchanges: Vec<(usize, NodeId, NodeId)>,
    shared: HashMap<Node, NodeId>,
}

impl Node {
    /// The size of an integer's lanes. `None` for any other value.
    pub fn integer_size(&self) -> Option<u64> {
        match self.ty {
            ValueType::Number(number) if !number.is_float() => Some(number.scalar_size),
            _ => None,
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.ty, ValueType::Number(number) if number.is_float())
    }
}

impl Test {
    /// The pointer or the index.
    pub fn subject(self) -> Option<NodeId> {
        match self {
            Self::Memory {
                pointer: subject, ..
            }
            | Self::Index { index: subject, .. } => Some(subject),
            _ => None,
        }
    }
}

impl ValueType {
    pub fn of(ty: &Type) -> Self {
        match ty.number() {
            Some(number) => Self::Number(number),
            None if ty.is_pointer() => Self::Pointer,
            None => Self::Other,
        }
    }
}

impl Graph {
    pub fn new() -> Self {
        let mut graph = Self::default();
        for _ in [ALWAYS, PIXELS] {
            graph.join(Vec::new());
        }
        graph
    }

    pub fn add(&mut self, op: Op, ty: ValueType, inputs: Vec<NodeId>) -> NodeId {
        self.nodes.push(Node { op, ty, inputs });
        self.nodes.len() - 1
    }

    /// As `add`, for an operation that gives the same value each time, and so has one node.
    pub fn add_shared(&mut self, op: Op, ty: ValueType, inputs: Vec<NodeId>) -> NodeId {
        // A compiler may fuse or reorder one computation of a float, and not another.
        if matches!(ty, ValueType::Number(number) if number.is_float()) {
            return self.add(op, ty, inputs);
        }
        *(self.shared.entry(Node { op, ty, inputs })).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    /// A node that only depends on its inputs.
    pub fn join(&mut self, inputs: Vec<NodeId>) -> NodeId {
        self.add(Op::Unknown, ValueType::Other, inputs)
    }

    pub fn extend_path(&mut self, path: NodeId, condition: NodeId, holds: bool) -> NodeId {
        self.decisive.push(condition);
        self.add(Op::Path(holds), ValueType::Other, vec![path, condition])
    }

    /// The conditions of `path` that come after those of `start`, last first.
    pub fn conditions(&self, mut path: NodeId, start: NodeId) -> Vec<NodeId> {
        let mut conditions = Vec::new();
        while let (true, [before, condition]) = (path != start, &self.nodes[path].inputs[..]) {
            conditions.push(*condition);
            path = *before;
        }
        conditions
    }

    /// A power of two that divides an integer, as far as its last `depth` operations show.
    pub fn factor(&self, id: NodeId, depth: usize) -> u64 {
        let Node { op, inputs, .. } = &self.nodes[id];
        let of = |index: usize| self.factor(inputs[index], depth - 1);
        let is_of_integers = inputs
            .iter()
            .all(|input| self.nodes[*input].integer_size().is_some());
        // The narrowest integer wraps at a multiple of this.
        256.min(match op {
            Op::Whole(value) => 1 << value.trailing_zeros().min(8),
            _ if depth == 0 || !is_of_integers => 1,
            Op::Convert => of(0),
            Op::Binary("*") => of(0) * of(1),
            Op::Binary("+" | "-") => of(0).min(of(1)),
            _ => 1,
        })
    }

    /// For each node, whether one of `seeds` depends on it or is it.
    pub fn feeding(&self, seeds: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        reach(self.nodes.len(), seeds, |node| &self.nodes[node].inputs)
    }

    /// For each node, whether it depends on one of `seeds` or is one.
    pub fn fed_by(&self, seeds: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        let users = self.users();
        reach(self.nodes.len(), seeds, |node| &users[node])
    }

    pub fn users(&self) -> Vec<Vec<NodeId>> {
        let mut users = vec![Vec::new(); self.nodes.len()];
        for (user, node) in self.nodes.iter().enumerate() {
            node.inputs
                .iter()
                .for_each(|input| users[*input].push(user));
        }
        users
    }
}

fn reach<'a>(
    count: usize,
    seeds: impl IntoIterator<Item = NodeId>,
    next: impl Fn(NodeId) -> &'a Vec<NodeId>,
) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; count], Vec::from_iter(seeds));
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(next(node));
        }
    }
    is_reached
}
