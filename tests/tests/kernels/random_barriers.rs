//! Random kernels with barriers in conditions, loops and helpers give Oclgrind's results on each driver.
//!
//! A CPU's driver turns the code between barriers into loops over the work-items, and a mistake in that
//! can undo a check.

use std::collections::BTreeMap;
use std::process::Command;
use std::thread;

use opencl_rt_tests::{Project, root, succeed, write};
use opencl_sys_gen::KernelGenerator;

use crate::{Random, dependency, drivers, on_driver};

const NAME: &str = "random_barriers";
/// About two thirds of them get a safe method.
const KERNELS: usize = 45;

/// A work-item writes only its own elements, `y[g]` and `t[l]`, so there is no race.
const HELPERS: &str = "\
#define PARAMS global uint *y, global const uint *c, local uint *t, int n, int m
#define ARGS y, c, t, n, m
#define SIZE (get_local_size(0) * get_local_size(1))
#define GROUP (get_group_id(0) + get_group_id(1))
#define IDS int l = get_local_id(0) + get_local_size(0) * get_local_id(1), g = GROUP * SIZE + l, u = 0; uint p[2] = {l}
#define B barrier(CLK_LOCAL_MEM_FENCE)
int after_barrier(int value) { B; return value; }
";

/// The choices for each word that starts with `$`, with `#` between them. At the greatest depth, a statement
/// comes from the first half of its rule.
const RULES: [(&str, &str); 10] = [
    // A condition on which a group agrees, and one on which it does not.
    (
        "same",
        "n > 2#n & 1#m < 3#m#!m#GROUP & 1#c[m] > 1#c[n] & 1#n == m#++u & 1#$turn == m#$turn & 1#c[$turn] > 1",
    ),
    (
        "own",
        "l < n#l == 0#l & 1#l >= m#a % 5 == 1#l#g < 5#l == 3#($same || l == 1)#($same && l)#($same || c[l] == 3)#($same && c[l] == 3)",
    ),
    ("limit", "n#m#2#c[m]"),
    (
        "simple",
        "a = a * 3 + 1;#if ($own) y[g] += a + 1;#y[g] ^= a;#a += c[l + 2 * n];#if (l == m + 1 && n == 2) y[g + 8] = 1;#\
         a += c[(a + l) & 7];#a += $own ? y[g] : 2;#atomic_add(y + g, 1);#if ($own) y[g] += 3;#a += (uint)fmod(n * 1000.f, m + 7.f);#\
         p[l & 1] = a;#a += p[(n + l) & 1];#{ uint old = y[g]; y[g] = l; a ^= old; }#{ uint old = p[m & 1]; p[n & 1] = l; a += old; }",
    ),
    // A statement without a barrier.
    (
        "plain",
        "$simple#$simple#$simple#$simple#$simple#for (int z = 0; z < m; z++) a += c[z];#\
         for (int q = 0; q < $limit; q++) { $plain if ($own) break; $simple }#for (int q = 0; q < l; q++) { if ($own) continue; $plain }#\
         { int w = 0; do { $plain } while (++w < n); }#if ($same) { $plain }#if ($own) { $plain } else { $plain }#\
         switch ($selector) { case 0: $simple break; case 1: $plain $break case 2: $simple $break default: $simple }",
    ),
    ("selector", "l#n#a & 3"),
    ("break", "break;#break;#"),
    (
        "call",
        "a = $helper;#a = $same ? $helper : a + 1;#if (($same) && $helper & 1) y[g] += 5;#if (($same) || $helper & 1) y[g] += 7;#\
         a = $same ? ($own ? y[g] : 1) : $helper;#if (after_barrier($same)) { $simple }",
    ),
    (
        "statement",
        "$plain#$plain#$plain#B;#$simple B; $simple B; $simple#t[l] = a; B; a += t[(l + 1) % SIZE]; B;#$call#if ($same) { $simple $jump }#if ($same) { B; $jump }#if ($same) $jump#\
         { uint old = y[g]; y[g] = l + 1; B; y[g] += old; }#t[l] = a; B; { uint old = t[SIZE - 1 - l]; B; t[l] = old; } B; a += t[l];#\
         { int j = 0; while (c[(l + j) & 7] != 3) j++; B; a += j; }#{ int f = 1; if ($own) { atomic_inc(y + g); f = 5; } B; a += f; }#\
         if ($own) $jump#{ event_t e = async_work_group_copy(t, c, SIZE, 0); wait_group_events(1, &e); } a += t[l]; B;#\
         if ($same) { $block }#if ($same) { $block }#if ($same) { $block }#if ($same) { $block } else { $block }#if ($same) { $block } else { $block }#\
         for (int $i = 0; $i < $limit; $i++) { $body }#for (int $i = 0; $i < $limit; $i++) { $body }#{ int $i = 0; do { $body } while (++$i < $limit); }#\
         if ($same) { $block }#for (int $i = 0; $i < $limit; $i++) { $body }#for (int $i = 0; $i < 3; $i++) { $body }#for (int $i = 0; $i < 3; $i++) { $simple B; if ($same) $jump }#\
         for (int $i = 0; after_barrier($i < $limit); $i++) { $body }#for (int $i = 0; $i < $limit; B, $i++) { $body }#\
         { int $i = 0; while (true) { if ($i++ >= $limit) break; $body } }#{ int $i = 0; while ($i++ < $limit && c[$i] < 3) { $body } }",
    ),
    (
        "block",
        "$statement#$statement $statement#$statement $statement",
    ),
];

#[derive(Clone, Copy)]
struct Scope<'a> {
    /// How many more levels may nest, and how many loops are around.
    depth: usize,
    loops: usize,
    /// A call that gives a number, and the statement that leaves the function.
    helper: &'a str,
    leave: &'a str,
}

/// `text`, with one of its rule's choices in place of each word that starts with `$`.
fn expand(random: &mut Random, text: &str, scope: Scope<'_>) -> String {
    let mut parts = text.split('$');
    let mut expanded = String::from(parts.next().unwrap());
    for part in parts {
        let end = part.find(|letter: char| !letter.is_ascii_lowercase());
        let (word, rest) = part.split_at(end.unwrap_or(part.len()));
        let loops = scope.loops;
        expanded += &match word {
            "i" => format!("i{loops}"),
            "turn" if loops == 0 => "n".into(),
            "turn" => format!("i{}", random.below(loops)),
            "helper" => scope.helper.into(),
            "jump" => {
                [scope.leave, "break;", "continue;"][random.below(1 + 2 * loops.min(1))].into()
            }
            "body" => expand(
                random,
                "$block",
                Scope {
                    loops: loops + 1,
                    ..scope
                },
            ),
            _ => {
                let (_, rule) = RULES.iter().find(|(name, _)| *name == word).unwrap();
                let choices = Vec::from_iter(rule.split('#'));
                let nests = matches!(word, "plain" | "statement");
                let count = choices.len() / (1 + usize::from(nests && scope.depth == 0));
                let (choice, depth) = (
                    choices[random.below(count)],
                    scope.depth.saturating_sub(nests.into()),
                );
                expand(random, choice, Scope { depth, ..scope })
            }
        };
        expanded += rest;
    }
    expanded
}

/// A helper and a kernel, on one line.
fn kernel(random: &mut Random, index: usize) -> String {
    let mut scope = Scope {
        depth: 1,
        loops: 0,
        helper: "after_barrier(a)",
        leave: "return a + 1;",
    };
    let (helper, call) = (
        expand(random, "$block", scope),
        format!("h{index}(ARGS, a)"),
    );
    (scope.depth, scope.helper, scope.leave) = (2, &call, "return;");
    let body = expand(
        random,
        "$block $statement $simple if ($own) y[g] += a;",
        scope,
    );
    format!(
        "uint h{index}(PARAMS, uint a) {{ IDS; {helper} return a; }} kernel void k{index}(PARAMS) {{ IDS; uint a = g; {body} }}\n"
    )
}

/// The line that each of the kernels `names` prints, or else how it has ended the program.
fn outcomes(command: impl Fn() -> Command, names: &[&str]) -> BTreeMap<String, String> {
    let mut outcomes = BTreeMap::new();
    while outcomes.len() < names.len() {
        let output = command().args(&names[outcomes.len()..]).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(
            !errors.contains("Invalid ") && !errors.contains("divergence"),
            "{errors}"
        );
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            let (name, outcome) = line.split_once(": ").unwrap_or_default();
            outcomes.extend(names.contains(&name).then(|| (name.into(), outcome.into())));
        }
        if let Some(name) = names.get(outcomes.len()) {
            let last = errors.lines().last().unwrap_or_default();
            outcomes.insert(name.to_string(), format!("{}: {last}", output.status));
        }
    }
    outcomes
}

/// `SEED=n` tries other kernels.
#[test]
#[ignore = "`cargo xtask ci projects` runs it"]
fn every_driver_agrees_on_kernels_with_barriers() {
    let mut random = Random::new();
    let kernels = Vec::from_iter((0..KERNELS).map(|index| kernel(&mut random, index)));
    let project = Project::new();
    let main = std::fs::read(root().join("tests/fixtures/random_barriers.rs")).unwrap();
    project.program(NAME, &dependency("opencl-rt"), main);
    let file = project.member(NAME).join("src/random.cl");
    write(&file, HELPERS.to_owned() + &kernels.concat());
    let generator = KernelGenerator::new(&file);
    generator.generate(file.with_extension("rs")).unwrap();
    succeed(&mut project.cargo("build"));
    let report = generator.report().unwrap();
    let safe = report.lines().filter(|line| !line.contains(" unsafe "));
    let names = Vec::from_iter(safe.map(|line| line.split(' ').next().unwrap()));
    assert!(names.len() > KERNELS / 3, "{report}");

    let on = |driver| outcomes(|| on_driver(&project, NAME, driver), &names);
    let judged = on("oclgrind");
    assert!(
        judged.values().all(|line| line.ends_with(';')),
        "{judged:?}"
    );
    let mut failures = String::new();
    thread::scope(|scope| {
        let runs = drivers(&["portable", "pocl-7", "intel"])
            .map(|driver| (driver, scope.spawn(move || on(driver))));
        for (driver, run) in Vec::from_iter(runs) {
            for (name, outcome) in run.join().unwrap() {
                let mut launches = judged[&name].split(';').zip(outcome.split(';'));
                if let Some((expected, found)) =
                    launches.find(|(expected, found)| expected != found)
                {
                    let source = &kernels[name[1..].parse::<usize>().unwrap()];
                    failures += &format!("{source}oclgrind: {expected}\n{driver}: {found}\n\n");
                }
            }
        }
    });
    assert!(failures.is_empty(), "{failures}");
}
