//! A trace of the runtime, as a picture for the manual.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::Result;

const WIDTH: f64 = 900.0;
const MARGIN: f64 = 20.0;
/// The height of a track, with its name.
const ROW: f64 = 52.0;
const BAR: f64 = 24.0;

/// The colour of each category of events.
const COLOURS: [(&str, &str); 5] = [
    ("kernel", "#56b4e9"),
    ("transfer", "#e69f00"),
    ("memory", "#f0e442"),
    ("build", "#cc79a7"),
    ("wait", "#d0d0d0"),
];

/// A complete event, in microseconds.
struct Span<'a> {
    track: &'a Value,
    name: &'a str,
    category: &'a str,
    start: f64,
    end: f64,
}

impl<'a> Span<'a> {
    fn new(event: &'a Value) -> Option<Self> {
        let start = event["ts"].as_f64()?;
        Some(Self {
            track: &event["tid"],
            name: event["name"].as_str()?,
            category: event["cat"].as_str()?,
            start,
            end: start + event["dur"].as_f64()?,
        })
    }

    fn is_command(&self) -> bool {
        !matches!(self.category, "build" | "wait")
    }
}

pub fn plot(trace: &Path, out: &Path, from: Option<&str>) -> Result {
    let read = || svg(&serde_json::from_slice(&fs::read(trace)?)?, from);
    let picture = read().map_err(|error| format!("{}: {error}", trace.display()))?;
    Ok(fs::write(out, picture).map_err(|error| format!("{}: {error}", out.display()))?)
}

/// Draws from the first event named `from`, or else the first command, to the last command's end.
fn svg(trace: &Value, from: Option<&str>) -> Result<String> {
    let events = trace["traceEvents"].as_array().ok_or("it is no trace")?;
    let mut spans = Vec::from_iter(events.iter().filter_map(Span::new));
    let is_first = |span: &&Span<'_>| from.map_or(span.is_command(), |name| span.name == name);
    let starts = spans.iter().filter(is_first).map(|span| span.start);
    let start = starts.fold(f64::INFINITY, f64::min);
    let commands = spans.iter().filter(|span| span.is_command());
    let end = commands.map(|span| span.end).fold(0.0, f64::max);
    if start >= end {
        let after = from.map_or(String::new(), |name| format!(" from a `{name}` on"));
        return Err(format!("it has no commands{after}").into());
    }
    spans.retain(|span| span.end > start && span.start < end);
    let mut tracks = Vec::from_iter(events.iter().filter(|event| {
        event["name"] == "thread_name" && spans.iter().any(|span| *span.track == event["tid"])
    }));
    tracks.sort_by_key(|track| track["pid"].as_u64());

    let x = |time: f64| {
        MARGIN + (WIDTH - 2.0 * MARGIN) * ((time - start) / (end - start)).clamp(0.0, 1.0)
    };
    let bottom = ROW * tracks.len() as f64 + 12.0;
    let height = bottom + 48.0;
    let mut out = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} {height}' width='{WIDTH}' \
         height='{height}' font-family='sans-serif' font-size='12'>\n\
         <rect width='{WIDTH}' height='{height}' fill='white'/>\n"
    );
    for tick in ticks(end - start) {
        let x = x(start + tick);
        writeln!(out, "<path d='M{x:.1} 4V{bottom}' stroke='#e8e8e8'/>")?;
        let time = format!("{} ms", (tick / 1000.0) as f32);
        text(&mut out, (x, bottom + 15.0), "middle", &time)?;
    }
    for (row, track) in tracks.iter().enumerate() {
        let top = ROW * (row + 1) as f64 - BAR;
        let name = track["args"]["name"].as_str().unwrap_or_default();
        text(&mut out, (MARGIN, top - 6.0), "start", name)?;
        for span in spans.iter().filter(|span| *span.track == track["tid"]) {
            bar(&mut out, span, [x(span.start), x(span.end)], top)?;
        }
    }
    let is_shown = |entry: &&(&str, &str)| spans.iter().any(|span| span.category == entry.0);
    for (at, (category, colour)) in COLOURS.iter().filter(is_shown).enumerate() {
        let (x, y) = (MARGIN + 90.0 * at as f64, bottom + 28.0);
        writeln!(
            out,
            "<rect x='{x}' y='{y}' width='12' height='12' fill='{colour}'/>"
        )?;
        text(&mut out, (x + 17.0, y + 10.0), "start", category)?;
    }
    Ok(out + "</svg>\n")
}

/// Up to eleven round times from 0 to `length`.
fn ticks(length: f64) -> impl Iterator<Item = f64> {
    let mut steps =
        (-3..16).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
    let step = steps.find(|step| length / step <= 10.0).unwrap_or(length);
    (0..=(length / step) as u32).map(move |tick| f64::from(tick) * step)
}

fn bar(out: &mut String, span: &Span<'_>, [left, right]: [f64; 2], top: f64) -> Result {
    let colour = COLOURS.iter().find(|entry| entry.0 == span.category);
    let (colour, width) = (
        colour.map_or("white", |entry| entry.1),
        (right - left).max(0.5),
    );
    writeln!(
        out,
        "<rect x='{left:.1}' y='{top}' width='{width:.1}' height='{BAR}' fill='{colour}' \
         stroke='#555' stroke-width='0.5'/>"
    )?;
    // A letter is about this wide.
    if width >= 6.5 * span.name.chars().count() as f64 {
        text(out, (left + width / 2.0, top + 16.0), "middle", span.name)?;
    }
    Ok(())
}

fn text(out: &mut String, (x, y): (f64, f64), anchor: &str, text: &str) -> Result {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    let text = text.replace('>', "&gt;").replace(char::is_control, " ");
    Ok(writeln!(
        out,
        "<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{text}</text>"
    )?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn bars_are_to_scale_from_the_named_event_on() {
        let span =
            |cat, name, ts, dur| json!({"tid": 3, "cat": cat, "name": name, "ts": ts, "dur": dur});
        let trace = json!({"traceEvents": [
            {"tid": 3, "name": "thread_name", "args": {"name": "a <queue>"}},
            span("memory", "fill", 0, 50),
            span("transfer", "write", 100, 215),
            span("kernel", "k", 530, 430),
        ]});
        let picture = svg(&trace, Some("write")).unwrap();
        for part in [
            "x='20.0' y='28' width='215.0'",
            "x='450.0' y='28' width='430.0'",
            "a &lt;queue&gt;",
        ] {
            assert!(picture.contains(part), "no {part} in {picture}");
        }
        assert!(!picture.contains("#f0e442") && svg(&trace, None).unwrap().contains("#f0e442"));
        let error = svg(&trace, Some("read")).unwrap_err().to_string();
        assert_eq!(error, "it has no commands from a `read` on");
    }
}
