//! Writes random kernels, whose only undefined behaviour is a bad access or an overflow.

use crate::Random;

/// What the kernels share.
pub const HELPERS: &str = "\
typedef struct { int n; short step; int2 corner; } Shape;
typedef struct { int key; int pair[2]; } Entry;
constant int TABLE[5] = {3, 1, 4, 1, 5};
#define AT(pointer, index) (*((pointer) + (index)))
// Oclgrind does not see a bad lane, so it gets an access to memory in its place.
#ifdef JUDGED
#define LANE(vector, index) ((int *)&vector)[index]
#else
#define LANE(vector, index) vector[index]
#endif
int element(global const int *row, int i) { return row[i]; }
int limited(int i, int n) { if (i < 0) return 0; return i < n ? i : n - 1; }
global int *row_of(global int *all, int row) { return all + 2 * row; }
void bump(int *value) { *value += 2; }
";

/// With this value of `a`, a kernel that `writes_const` does so.
pub const CONST_WRITE: i32 = 11;

struct Writer<'a> {
    random: &'a mut Random,
    /// The integers in scope, and those of them that a statement may assign.
    values: Vec<String>,
    variables: Vec<String>,
    names: usize,
    has_barrier: bool,
}

pub fn kernel(random: &mut Random, index: usize, writes_const: bool) -> String {
    let values = "a b g g (int)get_local_id(0) (int)get_group_id(0) (int)get_global_size(0) \
                  (int)get_local_size(0) (int)get_global_id(1) s.n (int)s.step s.corner.y";
    let mut writer = Writer {
        has_barrier: random.below(5) == 0,
        random,
        values: values.split(' ').map(String::from).collect(),
        variables: Vec::new(),
        names: 0,
    };
    let mut body = String::new();
    if writes_const {
        body += &format!("if (a == {CONST_WRITE}) ((global int *)x)[0] = 1;\n");
    }
    for _ in 0..1 + writer.random.below(3) {
        body += &writer.statement(2, false);
        if writer.has_barrier {
            body += "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n";
        }
    }
    body += &writer.access();
    format!(
        "kernel void k{index}(int a, int b, Shape s, global const int *x, global int *y, local int *t, global int *sums) {{\n\
         int g = get_global_id(0), sum = 0, own[3][4] = {{{{1, 2}}, {{3}}}};\nint4 lanes = (int4)(5, 6, 7, 8);\n\
         {body}sums[0] = sums[0] * 3 + sum;\n}}\n"
    )
}

impl Writer<'_> {
    fn pick(&mut self, choices: &str) -> String {
        let choices = Vec::from_iter(choices.split('#'));
        choices[self.random.below(choices.len())].into()
    }

    /// One of `choices`, with an expression for each `E`, a condition for each `Q` and a digit for each `K`.
    fn fill(&mut self, choices: &str, depth: usize) -> String {
        let part = |this: &mut Self, word: &str| match word {
            "E" => this.expression(depth),
            "Q" => this.condition(depth),
            "K" => (1 + this.random.below(7)).to_string(),
            other => other.into(),
        };
        let chosen = self.pick(choices);
        let words = chosen
            .as_bytes()
            .chunk_by(|a, b| a.is_ascii_alphabetic() && b.is_ascii_alphabetic());
        words
            .map(|word| part(self, str::from_utf8(word).unwrap()))
            .collect()
    }

    fn expression(&mut self, depth: usize) -> String {
        match self.random.below(12) {
            0 => self.random.below(6).to_string(),
            1..=4 => self.values[self.random.below(self.values.len())].clone(),
            _ if depth == 0 => self.values[self.values.len() - 1 - self.random.below(4)].clone(),
            5..=8 => self.fill("(E + E)#(E + K)#(E - K)#(E * E)#(E * K + E)#(E - E)#(E / K)#(E % K)#min(E, E)#max(E, E)", depth - 1),
            _ => self.fill(
                "(E >> (E & 3))#(E << (E & 1))#(E & E)#(E & 15)#(E | E)#(E ^ K)#clamp(E, 0, E)#mad24(E, E, E)#mul24(E, K)#(int)abs(E)#\
                 (Q ? E : E)#(int)(uchar)E#(int)(char)(E * 20)#(int)((uint)E % K)#(int)((ulong)E / K)#(-E)#(~E & 31)#(E / ((E & 3) + 1))#\
                 (E % ((E & 7) + 1))#(E * 1073741824)#((E + 2147483640) - 2147483640)#limited(E, E)#(int)(E * 0.7f)#(x[E] & 7)#\
                 ((int2)(E, E) + K).y#(int)(E < E)#(E << 33)#TABLE[E]#(int)((uint)E >> 28)#(int)(short)(E * 9000)",
                depth - 1,
            ),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        let simple = "(E < E)#(E < E)#(E <= E)#(E > E)#(E >= E)#(E >= 0)#(E == E)#(E != K)#(E != 0)#((uint)E < (uint)E)#((size_t)E < K)#(bool)E#((uchar)E < K)";
        match depth > 0 && self.random.below(3) == 0 {
            true => self.fill("(Q && Q)#(Q || Q)#!Q#(Q & Q)#(Q | Q)", depth - 1),
            false => self.fill(simple, depth.min(1)),
        }
    }

    fn access(&mut self) -> String {
        let choices = match self.random.below(3) {
            0 => {
                "sum += own[E][E];#own[0][E] = g; sum += own[1][1];#sum += LANE(lanes, E);#sum += element(x + E, E);#AT(y, E) += sum;#\
                  sum += (Q ? x : y)[E];#sum += vload2(E, x).y;#vstore3((int3)(g), E, y);#sum += atomic_add(&y[E], 1);#\
                  row_of(y, E)[E] = g;#sum += ((global const int2 *)(x + E))->y;#sum += ((global const Entry *)x)[E].pair[E & 1];#\
                  frexp(8.0f, y + E);#sum += ((global const uchar *)x)[E];#sum += *(x + E - K);#sum += ((global const int2 *)x)[E].x;#\
                  sum += vload2(E, own[1]).y;#sum += vload2(E, t).x;#sum += vload2(E, TABLE).y;"
            }
            _ => {
                "sum += x[E];#sum += x[E];#y[E] = sum + g;#y[E] += 1;#t[E] = g + 1;#sum += t[E];#sum += x[(uint)E];#sum += own[1][a / 2];"
            }
        };
        let depth = 1 + self.random.below(2);
        self.fill(choices, depth) + "\n"
    }

    /// Statements in a scope of their own, which has `value` too.
    fn block(&mut self, depth: usize, value: Option<&str>, is_in_loop: bool) -> String {
        let scope = (self.values.clone(), self.variables.clone());
        self.values.extend(
            value
                .into_iter()
                .flat_map(|value| [value.into(), value.into()]),
        );
        let statements =
            String::from_iter((0..self.random.below(2)).map(|_| self.statement(depth, is_in_loop)));
        let block = format!("{{\n{statements}{}}}\n", self.access());
        (self.values, self.variables) = scope;
        block
    }

    fn statement(&mut self, depth: usize, is_in_loop: bool) -> String {
        self.names += 1;
        let name = format!("v{}", self.names);
        match self.random.below(if depth == 0 { 5 } else { 11 }) {
            0 | 1 => {
                let text = self.fill("int N = E;#int N = E;#uint N = E;#short N = E;#uchar N = E;#size_t N = E;#int N = E; bump(&N);#int2 pair_N = (int2)(E, E); pair_N[E & 1] = E; int N = pair_N.x;", 1);
                self.values
                    .extend([format!("(int){name}"), format!("(int){name}")]);
                self.variables.push(name.clone());
                text.replace('N', &name) + "\n"
            }
            2 if !self.variables.is_empty() => {
                let variable = self.variables[self.random.below(self.variables.len())].clone();
                variable
                    + &self.fill(" = E;# += K;# += E;# -= 1;#++;# >>= 1;# *= 2;# <<= 9;", 1)
                    + "\n"
            }
            3 if is_in_loop => self.fill("if (Q) break;\n#if (Q) continue;\n", 1),
            2..=4 if !self.has_barrier => self.fill("if (Q) return;\n#if (g >= E) return;\n", 1),
            2..=4 => self.access(),
            5 => self.fill("if (Q) ", 2) + &self.block(depth - 1, None, is_in_loop),
            6 => {
                let [then, otherwise] = [(); 2].map(|()| self.block(depth - 1, None, is_in_loop));
                self.fill("if (Q) THEN else OTHER#switch (E) { case 1: THEN case 2: break; default: OTHER }\n", 1).replace("THEN", &then).replace("OTHER", &otherwise)
            }
            // Each loop ends after a few turns, since nothing else assigns its counter.
            7..=9 => {
                let header = self.fill(
                    "for (int N = 0; N < a; N++)#for (int N = E % 8; N < b; N += K)#for (int N = g; N <= b; N += get_global_size(0))#\
                     for (int N = a; N > 0; N >>= 1)#for (int N = b; N >= 0; N--)#for (int N = 1; N < 2 * a; N *= 2)#\
                     for (int N = -1; N != 2; N++)#for (uchar N = 250; N != 2; N += 4)#for (int N = E, turn = 0; turn < b; turn++, N += K)#\
                     for (int N = 20, turn = 1; turn <= a; turn += 2, N -= s.step)#for (int N = 0; N++ < a;)",
                    1,
                );
                header.replace('N', &name)
                    + &self.block(depth - 1, Some(&format!("(int){name}")), true)
            }
            _ => self.fill(
                "{ global const int *p = x + E; for (int i = 0; i < a; i++) sum += *p++; }\n#\
                 { global int *p = y; int i = 0; do { p[E] = i; p += K; } while (++i < b); }\n#\
                 { int i = E; while (x[i] % 5 != 4) i++; sum += i; }\n",
                1,
            ),
        }
    }
}
