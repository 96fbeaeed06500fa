//! The results, as Markdown tables.

use crate::race::Timing;
use crate::stack::NAMES;

/// One timing per stack.
pub struct Row(pub [Timing; NAMES.len()]);

impl Row {
    /// The runtime's time as a multiple of C's.
    pub fn over_c(&self) -> f64 {
        let [c, .., runtime] = &self.0;
        runtime.over(c)
    }

    /// How many times as fast as opencl3 the runtime is.
    pub fn gain_on_opencl3(&self) -> f64 {
        let [_, opencl3, .., runtime] = &self.0;
        opencl3.over(runtime)
    }

    /// How many times as fast as the faster peer the runtime is.
    pub fn gain_on_peers(&self) -> f64 {
        let [_, _, ocl, .., runtime] = &self.0;
        self.gain_on_opencl3().min(ocl.over(runtime))
    }
}

#[derive(Clone, Copy)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Default)]
pub struct Report {
    times: Vec<String>,
    ratios: Vec<String>,
}

impl Report {
    pub fn times(&mut self, work: &str, row: &Row) {
        let cells = row.0.each_ref().map(seconds).join(" | ");
        let line = format!("| {work} | {cells} | {:.3} |", row.over_c());
        self.times.push(line);
    }

    /// `target` is `None` where there is none for this kind of device.
    pub fn ratio(&mut self, what: &str, ratio: f64, target: Option<Target>) {
        let verdict = |held| if held { "held" } else { "**missed**" };
        let target = match target {
            Some(Target::AtMost(limit)) => format!("at most {limit} | {}", verdict(ratio <= limit)),
            Some(Target::AtLeast(limit)) => {
                format!("at least {limit} | {}", verdict(ratio >= limit))
            }
            None => "none here |".into(),
        };
        self.ratios
            .push(format!("| {what} | {ratio:.3} | {target} |"));
    }

    pub fn print(&self) {
        let stacks = format!("Work | {} | runtime ÷ C", NAMES.join(" | "));
        table(&stacks, &self.times);
        table("Ratio | Measured | Target | Verdict", &self.ratios);
    }
}

pub fn table(heading: &str, lines: &[String]) {
    if !lines.is_empty() {
        let rule = "---|".repeat(heading.split('|').count());
        println!("\n| {heading} |\n|{rule}\n{}", lines.join("\n"));
    }
}

/// Three digits of the median, and the spread.
pub fn seconds(&Timing { median, spread, .. }: &Timing) -> String {
    let (value, unit) = match median {
        ..1e-3 => (median * 1e6, "µs"),
        ..1.0 => (median * 1e3, "ms"),
        _ => (median, "s"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit} ±{:.0}%", 100.0 * spread)
}

/// A power of two of at least 1 KiB.
pub fn size(bytes: usize) -> String {
    let power = (bytes.ilog2() / 10).clamp(1, 3) as usize;
    format!(
        "{} {}",
        bytes >> (10 * power),
        ["KiB", "MiB", "GiB"][power - 1]
    )
}
