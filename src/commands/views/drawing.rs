//! The report's two kinds of picture, as SVG.

use std::fmt::Write;
use std::time::Duration;

use super::Graph;
use crate::human::{clock, escape, human_bytes};

/// Bytes against seconds, with one line of the grid for each power of ten.
pub fn size_curve(points: &[(f64, u64)], end: f64) -> String {
    const SIZE: (f64, f64) = (860.0, 280.0);
    const MARGIN: (f64, f64) = (80.0, 24.0);
    let levels = || points.iter().map(|(_, bytes)| (*bytes.max(&1) as f64).log10());
    let low = levels().fold(f64::MAX, f64::min).floor();
    let high = levels().fold(0.0, f64::max).floor() + 1.0;
    let x = |seconds: f64| MARGIN.0 + (SIZE.0 - MARGIN.0 - 30.0) * seconds / end.max(0.1);
    let y = |level: f64| MARGIN.1 + (SIZE.1 - 2.0 * MARGIN.1) * (high - level) / (high - low);
    let mut svg = format!(r#"<svg viewBox="0 0 {} {}" role="img" aria-label="Size against time">"#, SIZE.0, SIZE.1);
    for power in low as u32..=high as u32 {
        let height = y(power.into());
        let label = human_bytes(10u64.pow(power)).replace(".0", "");
        let _ = write!(svg, r#"<path class="grid" d="M{} {height:.1}H{:.1}"/>"#, MARGIN.0, x(end));
        let _ = write!(svg, r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#, MARGIN.0 - 8.0, height + 4.0);
    }
    for seconds in (0..=end as u64).step_by((end / 6.0).ceil().max(1.0) as usize) {
        let _ = write!(
            svg,
            r#"<text x="{:.1}" y="{}" text-anchor="middle">{}</text>"#,
            x(seconds as f64),
            SIZE.1 - 4.0,
            clock(Duration::from_secs(seconds))
        );
    }
    let steps: String = points
        .iter()
        .zip(levels())
        .map(|((seconds, _), level)| format!("H{:.1}V{:.1}", x(*seconds), y(level)))
        .collect();
    svg + &format!(
        r#"<path class="curve" d="M{} {:.1}{steps}H{:.1}"/></svg>"#,
        x(0.0),
        y(levels().next().unwrap_or(high)),
        x(end)
    )
}

/// Each command stands in a row above all that it uses.
pub fn module_graph(graph: &Graph) -> String {
    const CELL: (usize, usize) = (140, 64);
    const BOX: (usize, usize) = (128, 38);
    const MAX_NAME_BYTES: usize = 18;
    const WIDEST_ROW: usize = 6;
    let modules = &graph.modules;
    let mut depths = vec![0; modules.len()];
    for (index, module) in modules.iter().enumerate() {
        depths[index] = module.uses.iter().map(|used| depths[*used] + 1).max().unwrap_or(0);
    }
    let layer = |depth: usize| (0..modules.len()).filter(|index| depths[*index] == depth).collect::<Vec<_>>();
    let layers: Vec<_> = (0..=depths.iter().copied().max().unwrap_or(0)).rev().map(layer).collect();
    let rows: Vec<_> = layers.iter().flat_map(|layer| layer.chunks(WIDEST_ROW)).collect();
    let width = rows.iter().map(|row| row.len()).max().unwrap_or(1) * CELL.0;
    let mut centres = vec![(0, 0); modules.len()];
    for (down, row) in rows.iter().enumerate() {
        for (across, index) in row.iter().enumerate() {
            centres[*index] = ((width - row.len() * CELL.0 + CELL.0) / 2 + across * CELL.0, down * CELL.1 + CELL.1 / 2);
        }
    }
    let mut svg = format!(
        r#"<svg viewBox="0 0 {width} {}" style="max-width:{width}px" role="img" aria-label="Module graph">"#,
        rows.len() * CELL.1
    );
    for (module, (x, y)) in modules.iter().zip(&centres) {
        // A command names every module that it needs, so most edges follow from the others.
        let is_implied = |used: &usize| module.uses.iter().any(|other| modules[*other].uses.contains(used));
        for (to_x, to_y) in module.uses.iter().filter(|used| !is_implied(used)).map(|used| centres[*used]) {
            let _ = write!(svg, r#"<path class="edge" d="M{x} {}L{to_x} {}"/>"#, y + BOX.1 / 2, to_y - BOX.1 / 2);
        }
    }
    for (module, (x, y)) in modules.iter().zip(&centres) {
        let short: String = module.name.chars().take(MAX_NAME_BYTES).collect();
        let class = if module.is_module { "module" } else { "goal" };
        let _ = write!(
            svg,
            r#"<g><title>{}</title><rect class="{class}" x="{}" y="{}" "#,
            escape(&module.output),
            x - BOX.0 / 2,
            y - BOX.1 / 2
        );
        let _ = write!(svg, r#"width="{}" height="{}" rx="5"/>"#, BOX.0, BOX.1);
        let _ =
            write!(svg, r#"<text class="name" x="{x}" y="{}" text-anchor="middle">{}</text>"#, y - 3, escape(&short));
        let _ = write!(
            svg,
            r#"<text x="{x}" y="{}" text-anchor="middle">{}</text></g>"#,
            y + 12,
            human_bytes(module.bytes)
        );
    }
    svg + "</svg>"
}
