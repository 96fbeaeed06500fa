//! Decides whether a kernel can be checked, and what its checks must do.
//!
//! A check skips a bad access and goes on, so that every work-item still reaches each barrier. That is
//! sound only if the compiler cannot undo it. So no barrier may depend on the work-item, no pointer may
//! outlive its variable, and no undefined value may reach a decision.

pub(crate) mod built_ins;
mod calls;
mod flow;
mod graph;
mod joins;
mod meetings;
mod pointers;
mod printf;
mod proofs;
mod sizes;
mod values;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::graph::{Access, Graph, NodeId, Origin, PIXELS, Repetition};
use self::meetings::Meetings;
pub(crate) use self::meetings::Point;
use self::pointers::{Targets, refuse_dangling, targets};
use self::proofs::Proof;
use crate::ir::code::{Code, FunctionId, Obstacle, Shape, Space, Type, Variable, VariableId};

/// What the checked form of one kernel does. Accesses go by the ids of their expressions.
#[derive(Default)]
pub(crate) struct Plan {
    pub kernel: FunctionId,
    pub proof: Proof,
    /// Whether the kernel cannot tell its work-group, so that a launch may be made of several.
    pub ignores_groups: bool,
    /// Whether it asks for the size or the offset of its range, which such a launch must then pass.
    pub reads_range: bool,
    /// The index of each pointer and sampler among the parameters, and whether it can take an offset.
    pub spans: Vec<(usize, bool)>,
    /// The accesses that a barrier depends on. A whole group makes each of them, or none of it.
    pub steering: HashSet<usize>,
    /// The accesses that a loop's end depends on.
    ending: HashSet<usize>,
    /// The reads that may see bytes which nothing has written, and whose values matter.
    pub volatile: HashSet<usize>,
    /// The reads whose memory may change while their values wait at a barrier.
    pub changing: HashSet<usize>,
    /// Those of them that another work-item may race with, and whose values matter.
    pub racing: HashSet<usize>,
    /// The accesses that may see memory as another type than it has.
    pub punned: HashSet<usize>,
    /// The variables that such accesses reach, with the alignment that those and their own types need.
    pub alignments: HashMap<VariableId, u64>,
    /// The kernel's structs that it is passed by value, and writes. PoCL keeps one for a whole group.
    pub copied: HashSet<VariableId>,
    /// How many variables and arguments are in local memory.
    pub local_variables: u64,
    /// The variables in memory whose first contents matter.
    pub zeroed: HashSet<VariableId>,
    /// By the offset of each loop that a bad access could make endless.
    pub exits: HashMap<usize, Exit>,
    /// The calls of work-group functions that such a loop depends on, if it also has a barrier. There the
    /// group learns whether one of its work-items has failed.
    pub polls: HashSet<usize>,
    pub has_barrier: bool,
    pub meetings: Meetings,
    /// The indices of the parameters that must share no memory with one that is written.
    pub unaliased: BTreeSet<usize>,
}

impl Plan {
    /// Whether the test of a read can wait until the end of the loop around it, and gains by that.
    pub fn may_wait(&self, site: usize) -> bool {
        !self.steering.contains(&site)
            && !self.ending.contains(&site)
            && !self.proof.constant.contains(&site)
    }
}

/// When a work-item leaves a loop early.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Exit {
    /// After a bad access of its own.
    Alone,
    /// As the next, since two arguments may be the same memory. A proof shows that they are not.
    WithLaunchUnlessProved,
    /// Also after another work-item's, since the loop may wait for what that one should have written.
    WithLaunch,
    /// After a bad access that steers barriers, and only then, so that the group leaves together.
    WithGroup,
}

/// `group` is the kernel's `reqd_work_group_size`.
pub(crate) fn analyse(
    code: &Code,
    kernel: FunctionId,
    group: Option<[u64; 3]>,
) -> Result<Plan, Obstacle> {
    let (mut graph, meetings) = flow::walk(code, kernel)?;
    let targets = targets(code, &graph);
    refuse_dangling(code, &graph, &targets)?;
    let proof = proofs::prove(code, &graph, &targets, group);
    let shared = connect_memory(code, &mut graph, &targets);
    let steers = steering(code, &graph)?;
    meetings.refuse_switches(code)?;
    let matters = graph.feeding(graph.decisive.iter().copied());

    let (functions, of_range) = (
        &graph.work_item_functions,
        ["get_global_size", "get_global_offset"],
    );
    let is_global = |name: &String| {
        of_range
            .iter()
            .chain(&["get_global_id", "get_work_dim"])
            .any(|global| global == name)
    };
    let ignores_groups = functions.iter().all(is_global)
        && group.is_none()
        && graph.barriers.is_empty()
        && graph
            .origins
            .iter()
            .all(|origin| origin.space != Space::Local);
    let reads_range = ignores_groups && of_range.iter().any(|name| functions.contains(*name));
    let mut plan = Plan {
        kernel,
        proof,
        ignores_groups,
        reads_range,
        has_barrier: !graph.barriers.is_empty(),
        meetings,
        ..Plan::default()
    };
    plan.steering.extend(
        (graph.sites.iter())
            .filter(|(_, node)| steers[**node])
            .map(|(site, _)| site),
    );
    // A work-item's bad value also reaches the others through a function such as `work_group_any`.
    let ends = graph.loops.iter().map(|repetition| repetition.goes_on);
    let ends = Vec::from_iter(ends.chain(graph.exchanges.iter().map(|(.., all)| *all)));
    let ends_loop = graph.feeding(ends.iter().copied());
    let is_polled = |result: NodeId| steers[result] && ends_loop[result];
    let polled = (graph.exchanges.iter()).filter(|(_, result, _)| is_polled(*result));
    plan.polls.extend(polled.map(|(call, ..)| call));
    let aliased = writes_through_aliases(&graph, &targets, &ends_loop);
    let may_end_loop = graph.feeding(ends.into_iter().chain(aliased));
    plan.ending.extend(
        (graph.sites.iter())
            .filter(|(_, node)| may_end_loop[**node])
            .map(|(site, _)| site),
    );
    for origin in &graph.origins {
        plan.local_variables += u64::from(origin.space == Space::Local);
        plan.zeroed
            .extend(matters[origin.node].then_some(origin.variable));
        // A compiler may read `constant` memory twice for one value.
        plan.unaliased.extend(
            origin
                .argument
                .filter(|_| steers[origin.node] || origin.space == Space::Constant),
        );
    }
    let mut written = HashSet::new();
    for access in &graph.accesses {
        let Targets {
            origins, is_punned, ..
        } = &targets[access.pointer];
        for origin in origins.iter().map(|index| &graph.origins[*index]) {
            written.extend(access.stored.map(|_| origin.variable));
            let may_see_holes = may_see_holes(access, *is_punned, origin);
            if (origin.space == Space::Local || may_see_holes) && matters[graph.sites[&access.site]]
            {
                plan.volatile.insert(access.site);
            }
            let site = graph.sites[&access.site];
            // No launch writes the arguments that a barrier depends on.
            let is_fixed =
                origin.space == Space::Constant || origin.space == Space::Global && steers[site];
            if plan.has_barrier && access.stored.is_none() && !is_fixed {
                plan.changing.insert(access.site);
                let is_shared = origin.space != Space::Private;
                plan.racing
                    .extend((is_shared && matters[site]).then_some(access.site));
            }
            let variable = &code.variables[origin.variable];
            // No attribute aligns a parameter, so its address could fit in some work-items only.
            let is_value = variable.is_param && !variable.ty.is_pointer();
            if *is_punned && is_value && access.align > variable.align {
                let reason = format!(
                    "an access needs a wider alignment than the parameter `{}` has",
                    variable.name
                );
                return Err(code.obstacle(access.offset, reason));
            } else if *is_punned {
                let align = plan.alignments.entry(origin.variable).or_default();
                *align = access.align.max(*align).max(variable.align);
            }
        }
        plan.punned.extend(is_punned.then_some(access.site));
    }
    for (index, id) in code.functions[kernel]
        .definition
        .iter()
        .flat_map(|definition| &definition.params)
        .enumerate()
    {
        let Variable {
            ty, is_assigned, ..
        } = &code.variables[*id];
        let is_struct = matches!(ty.shape, Shape::Record { .. });
        plan.copied
            .extend((is_struct && (*is_assigned || written.contains(id))).then_some(*id));
        // A slice at any offset is aligned for its own elements, and for nothing wider.
        let suits_offset = |(space, target): (Space, &Type)| {
            space == Space::Global
                && plan
                    .alignments
                    .get(id)
                    .is_none_or(|align| *align <= target.align)
        };
        plan.spans.extend(
            (ty.is_pointer() || ty.shape == Shape::Sampler)
                .then(|| (index, ty.pointer().is_some_and(suits_offset))),
        );
    }
    plan.exits = exits(code, &mut graph, &steers, shared)?;
    Ok(plan)
}

fn may_see_holes(access: &Access, is_punned: bool, origin: &Origin) -> bool {
    origin.is_spoiled || origin.has_holes && (is_punned || access.is_through_union)
}

/// What loops write to buffers, if a loop's end depends on one. Two arguments may be the same memory.
fn writes_through_aliases(graph: &Graph, targets: &[Targets], ends_loop: &[bool]) -> Vec<NodeId> {
    let is_buffer = |origin: &Origin| origin.space == Space::Global;
    if !(graph.origins.iter()).any(|origin| is_buffer(origin) && ends_loop[origin.node]) {
        return Vec::new();
    }
    let is_in_loop = graph.fed_by(graph.loops.iter().map(|each| each.goes_on));
    let write = |access: &Access| {
        let (site, origins) = (graph.sites[&access.site], &targets[access.pointer].origins);
        let is_to_buffer = origins
            .iter()
            .any(|index| is_buffer(&graph.origins[*index]));
        (is_to_buffer && is_in_loop[site]).then_some([site, access.stored?])
    };
    graph.accesses.iter().filter_map(write).flatten().collect()
}

/// [`Plan::exits`]. `shared` are the origins that one work-item may write and another read.
fn exits(
    code: &Code,
    graph: &mut Graph,
    steers: &[bool],
    mut shared: Vec<NodeId>,
) -> Result<HashMap<usize, Exit>, Obstacle> {
    // A helper's loop has one exit for all ways through the calls, so what ends one may end the others.
    let mut first_ways = HashMap::new();
    for &Repetition { offset, goes_on } in &graph.loops {
        let first = *first_ways.entry(offset).or_insert(goes_on);
        graph.nodes[first].inputs.push(goes_on);
        graph.nodes[goes_on].inputs.push(first);
    }
    shared.extend(graph.exchanges.iter().map(|(_, result, _)| result));
    let may_be_bad = || graph.sites.values().chain(&shared).copied();
    let follows_memory = graph.fed_by(may_be_bad());
    let follows_more = graph.fed_by(may_be_bad().filter(|node| !steers[*node]));
    let buffers = (graph.origins.iter()).filter(|origin| origin.space == Space::Global);
    let follows_buffer = graph.fed_by(buffers.map(|origin| origin.node));
    let follows_others = graph.fed_by(shared);
    let steering = graph.loops.iter().filter(|each| steers[each.goes_on]);
    let steering = HashSet::<usize>::from_iter(steering.map(|each| each.offset));
    let mut exits = HashMap::new();
    for &Repetition { offset, goes_on } in &graph.loops {
        let exit = match steering.contains(&offset) {
            _ if !follows_memory[goes_on] => continue,
            true if follows_more[goes_on] => {
                let reason =
                    "a barrier depends on this loop in one call, and the loop on data in another";
                return Err(code.obstacle(offset, reason));
            }
            true => Exit::WithGroup,
            false if follows_others[goes_on] => Exit::WithLaunch,
            false if follows_buffer[goes_on] => Exit::WithLaunchUnlessProved,
            false => Exit::Alone,
        };
        let known = exits.entry(offset).or_insert(exit);
        *known = exit.max(*known);
    }
    Ok(exits)
}

/// Makes each read depend on its origins, and each origin on its writes. Returns the nodes of the
/// origins that one work-item may write and another read.
fn connect_memory(code: &Code, graph: &mut Graph, targets: &[Targets]) -> Vec<NodeId> {
    for access in &graph.accesses {
        let Targets {
            origins, is_punned, ..
        } = &targets[access.pointer];
        for origin in origins {
            let origin = &mut graph.origins[*origin];
            let writes_holes = access.has_holes && access.stored.is_some();
            let drops_writes = access.is_built_in && origin.space == Space::Private;
            origin.is_spoiled |= *is_punned && (writes_holes || drops_writes);
        }
    }
    let mut shared = vec![PIXELS];
    for access in &graph.accesses {
        let site = graph.sites[&access.site];
        for origin in targets[access.pointer]
            .origins
            .iter()
            .map(|index| &graph.origins[*index])
        {
            match access.stored {
                Some(stored) => graph.nodes[origin.node].inputs.extend([site, stored]),
                None => graph.nodes[site].inputs.push(origin.node),
            }
            if origin.space == Space::Local
                || origin.space == Space::Global && access.stored.is_some()
            {
                let what = format!(
                    "`{}`, which the launch may write",
                    code.variables[origin.variable].name
                );
                graph
                    .varying
                    .entry(origin.node)
                    .or_insert((what, access.offset));
                shared.push(origin.node);
            } else if origin.space == Space::Private
                && access.stored.is_none()
                && may_see_holes(access, targets[access.pointer].is_punned, origin)
            {
                let name = &code.variables[origin.variable].name;
                let what = format!("bytes of `{name}` that may have no value");
                graph.varying.entry(site).or_insert((what, access.offset));
            }
        }
    }
    shared
}

/// For each node, whether a barrier depends on it. Fails if one of those may differ within a group.
fn steering(code: &Code, graph: &Graph) -> Result<Vec<bool>, Obstacle> {
    let varies = graph.fed_by(graph.varying.keys().copied());
    let missed =
        (graph.barriers.iter()).filter(|barrier| barrier.inputs.iter().any(|input| varies[*input]));
    if let Some(barrier) = missed.min_by_key(|barrier| barrier.name.is_none()) {
        let feeds = graph.feeding(barrier.inputs.iter().copied());
        let causes = graph.varying.iter().filter(|(node, _)| feeds[**node]);
        let cause = causes.map(|(_, (what, offset))| (offset, what)).min();
        let cause = cause.map_or(String::new(), |(offset, what)| {
            format!(
                ", since it depends on {what} (line {})",
                code.place(*offset).line
            )
        });
        let reason = match &barrier.name {
            Some(name) => format!("some work-items of a group may miss this `{name}`{cause}"),
            None => format!(
                "only some work-items may get here from a barrier that stands under a condition{cause}"
            ),
        };
        return Err(code.obstacle(barrier.offset, reason));
    }
    Ok(graph.feeding(
        graph
            .barriers
            .iter()
            .flat_map(|barrier| barrier.inputs.iter().copied()),
    ))
}
