//! Transfer rate against size, and a kernel's time against its length, as SVG.

use std::fmt::{self, Write};

use crate::report::size;
use crate::stack::NAMES;
use crate::work::transfer::Curve;

const PANEL: f64 = 450.0;
const LEFT: f64 = 50.0;
const WIDTH: f64 = 370.0;
const TOP: f64 = 60.0;
const BOTTOM: f64 = 320.0;

/// Colour, width and dashes per stack. Five of the lines coincide, so they must show through
/// each other.
const STYLES: [(&str, f64, &str); NAMES.len()] = [
    ("#c4c4c4", 7.0, "none"),
    ("#e69f00", 1.5, "none"),
    ("#009e73", 1.5, "7 4"),
    ("#cc79a7", 1.5, "2 3"),
    ("#000000", 1.5, "1 6"),
    ("#0072b2", 2.5, "none"),
];

const GRID: (&str, f64, &str) = ("#e8e8e8", 1.0, "none");

fn start(title: &str, width: f64) -> Result<String, fmt::Error> {
    let mut out = String::new();
    writeln!(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} 390' width='{width}' \
         height='390' font-family='sans-serif' font-size='12'>\n\
         <rect width='{width}' height='390' fill='white'/>"
    )?;
    text(&mut out, (width / 2.0, 22.0), "middle", title)?;
    Ok(out)
}

/// Each point is a length, with the seconds that the driver alone takes and those that the runtime does.
/// Both axes are logarithmic.
pub fn lengths(title: &str, points: &[(usize, [f64; 2])]) -> Result<String, fmt::Error> {
    let mut out = start(title, 2.0 * PANEL)?;
    let times = || points.iter().flat_map(|(_, times)| times.map(f64::log10));
    let (low, high) = (
        times().fold(0.0, f64::min).floor(),
        times().fold(-9.0, f64::max).ceil(),
    );
    let (first, last) = (points[0].0.ilog2(), points[points.len() - 1].0.ilog2() + 1);
    let x = |power: f64| {
        2.0 * LEFT + 2.0 * WIDTH * (power - f64::from(first)) / f64::from(last - first)
    };
    let y = |power: f64| BOTTOM - (BOTTOM - TOP) * (power - low) / (high - low);
    text(
        &mut out,
        (2.0 * LEFT, TOP - 10.0),
        "start",
        "saxpy on powers of two, and on the primes between them",
    )?;
    for power in (low as i32..=high as i32).map(f64::from) {
        line(
            &mut out,
            GRID,
            &[(x(first.into()), y(power)), (x(last.into()), y(power))],
        )?;
        text(
            &mut out,
            (2.0 * LEFT - 6.0, y(power) + 4.0),
            "end",
            &format!("{} ms", 10_f32.powi(power as i32 + 3)),
        )?;
    }
    for power in (first..=last).step_by(2) {
        text(
            &mut out,
            (x(power.into()), BOTTOM + 18.0),
            "middle",
            &format!("2^{power}"),
        )?;
    }
    for (index, (name, style)) in [
        ("the driver's own work-groups", STYLES[1]),
        ("the runtime", STYLES[5]),
    ]
    .into_iter()
    .enumerate()
    {
        let curve = points
            .iter()
            .map(|(len, times)| (x((*len as f64).log2()), y(times[index].log10())));
        line(&mut out, style, &Vec::from_iter(curve))?;
        let left = PANEL - 220.0 + 280.0 * index as f64;
        line(&mut out, style, &[(left, 370.0), (left + 34.0, 370.0)])?;
        text(&mut out, (left + 40.0, 374.0), "start", name)?;
    }
    Ok(out + "</svg>\n")
}

pub fn svg(title: &str, curves: &[Curve]) -> Result<String, fmt::Error> {
    let width = PANEL * curves.len() as f64;
    let mut out = start(title, width)?;
    let points = curves.iter().flat_map(|curve| &curve.points);
    let rates =
        points.flat_map(|(bytes, row)| row.0.each_ref().map(|timing| rate(*bytes, timing.median)));
    let peak = rates.fold(0.0, f64::max);
    let mut steps =
        (-2..).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)));
    let step = steps.find(|step| peak / step <= 7.0).unwrap_or(peak);
    for (index, curve) in curves.iter().enumerate() {
        panel(
            &mut out,
            index as f64 * PANEL + LEFT,
            curve,
            step,
            (peak / step).ceil(),
        )?;
    }
    for (stack, name) in NAMES.iter().enumerate() {
        let x = width / 2.0 + 120.0 * (stack as f64 - 3.0);
        line(&mut out, STYLES[stack], &[(x, 370.0), (x + 34.0, 370.0)])?;
        text(&mut out, (x + 40.0, 374.0), "start", name)?;
    }
    Ok(out + "</svg>\n")
}

fn panel(out: &mut String, left: f64, curve: &Curve, step: f64, steps: f64) -> fmt::Result {
    let x = |index: usize| left + WIDTH * index as f64 / (curve.points.len().max(2) - 1) as f64;
    let y = |rate: f64| BOTTOM - (BOTTOM - TOP) * rate / (step * steps);
    let heading = format!("{:?} of an ordinary slice, GB/s", curve.direction);
    text(out, (left, TOP - 10.0), "start", &heading)?;
    for rate in (0..=steps as u32).map(|tick| f64::from(tick) * step) {
        line(out, GRID, &[(left, y(rate)), (left + WIDTH, y(rate))])?;
        text(
            out,
            (left - 6.0, y(rate) + 4.0),
            "end",
            &(rate as f32).to_string(),
        )?;
    }
    for (index, (bytes, _)) in curve.points.iter().enumerate().step_by(3) {
        line(out, GRID, &[(x(index), TOP), (x(index), BOTTOM)])?;
        text(out, (x(index), BOTTOM + 18.0), "middle", &size(*bytes))?;
    }
    for (stack, style) in STYLES.into_iter().enumerate() {
        let points = curve.points.iter().enumerate();
        let points =
            points.map(|(index, (bytes, row))| (x(index), y(rate(*bytes, row.0[stack].median))));
        line(out, style, &Vec::from_iter(points))?;
    }
    Ok(())
}

fn rate(bytes: usize, seconds: f64) -> f64 {
    bytes as f64 / seconds / 1e9
}

fn line(
    out: &mut String,
    (colour, width, dashes): (&str, f64, &str),
    points: &[(f64, f64)],
) -> fmt::Result {
    let points = Vec::from_iter(points.iter().map(|(x, y)| format!("{x:.1},{y:.1}"))).join(" ");
    writeln!(
        out,
        "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='{width}' \
         stroke-dasharray='{dashes}' stroke-linejoin='round'/>"
    )
}

fn text(out: &mut String, (x, y): (f64, f64), anchor: &str, text: &str) -> fmt::Result {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    writeln!(
        out,
        "<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{text}</text>"
    )
}
