//! `oclrt merge` and `oclrt plot`, which read the benchmark's JSON lines.

use crate::bench::Row;
use anyhow::{Context, Result, ensure};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Inputs {
    /// What `oclrt bench --json` printed
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Adds another program's rows as a baseline, where operation, case and ranks agree
    #[arg(long, value_name = "NAME=FILE")]
    baseline: Vec<String>,
    /// Keeps only these operations
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    only: Vec<String>,
}

fn read(path: &Path) -> Result<Vec<Row>> {
    let rows = std::fs::read(path)
        .map_err(anyhow::Error::from)
        .and_then(|text| {
            let rows = serde_json::Deserializer::from_slice(&text).into_iter();
            Ok(rows.collect::<Result<_, _>>()?)
        });
    rows.with_context(|| path.display().to_string())
}

impl Inputs {
    fn rows(&self) -> Result<Vec<Row>> {
        let files = self.files.iter().map(|path| read(path));
        let mut rows = files.collect::<Result<Vec<_>>>()?.concat();
        for baseline in &self.baseline {
            let (name, path) = baseline
                .split_once('=')
                .with_context(|| format!("the baseline {baseline:?} is not NAME=FILE"))?;
            let mut is_used = false;
            for other in read(Path::new(path))? {
                for row in rows.iter_mut().filter(|row| row.label() == other.label()) {
                    // A program that ran under several settings counts at its best.
                    let seconds = row
                        .figures
                        .baselines
                        .entry(name.into())
                        .or_insert(f64::INFINITY);
                    *seconds = seconds.min(other.figures.seconds);
                    is_used = true;
                }
            }
            ensure!(
                is_used,
                "no row of {path} has the operation, case and ranks of one of ours"
            );
        }
        rows.retain(|row| self.only.is_empty() || self.only.contains(&row.operation));
        ensure!(!rows.is_empty(), "there are no rows to show");
        Ok(rows)
    }
}

pub fn merge(inputs: &Inputs) -> Result<()> {
    let print = |row| {
        Ok(writeln!(
            std::io::stdout(),
            "{}",
            serde_json::to_string(row)?
        )?)
    };
    inputs.rows()?.iter().try_for_each(print)
}

pub fn plot(inputs: &Inputs) -> Result<()> {
    let mut svg = String::new();
    draw(&inputs.rows()?, &mut svg)?;
    Ok(std::io::stdout().write_all(svg.as_bytes())?)
}

const OURS: &str = "OpenCLRunTime";
const FONT: (&str, u32) = ("sans-serif", 16);

/// The microseconds of the library and of each baseline.
fn marks(row: &Row) -> impl Iterator<Item = (&str, f64)> {
    let baselines = row
        .figures
        .baselines
        .iter()
        .map(|(name, seconds)| (name.as_str(), *seconds));
    baselines
        .chain([(OURS, row.figures.seconds)])
        .map(|(name, seconds)| (name, seconds * 1e6))
}

/// A line for each row, with a dot for each time on a logarithmic axis.
fn draw(rows: &[Row], svg: &mut String) -> Result<()> {
    let times = || rows.iter().flat_map(marks).map(|(_, time)| time);
    ensure!(
        times().all(|time| time > 0.0 && time.is_finite()),
        "a time is not positive and finite"
    );
    let (least, most) = (
        times().fold(f64::MAX, f64::min) / 2.0,
        times().fold(0.0, f64::max) * 2.0,
    );
    let others: BTreeSet<_> = rows
        .iter()
        .flat_map(|row| row.figures.baselines.keys())
        .collect();
    let lines = rows.len().max(others.len() + 1);
    let page = SVGBackend::with_string(svg, (1000, 100 + 22 * lines as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(&rows[0].device, FONT)
        .margin(10)
        .margin_left(300)
        .margin_right(170)
        .x_label_area_size(45)
        .build_cartesian_2d((least..most).log_scale(), 0.0..lines as f64)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .x_label_formatter(&|time| format!("{time}"))
        .x_desc("microseconds (less is better)")
        .label_style(FONT)
        .draw()?;
    let height = |line: usize| (lines - line) as f64 - 0.5;
    let text = |side| TextStyle::from(FONT).pos(Pos::new(side, VPos::Center));
    for (line, row) in rows.iter().enumerate() {
        let ends = [(least, height(line)), (most, height(line))];
        chart.draw_series([PathElement::new(ends, BLACK.mix(0.15))])?;
        let (x, y) = chart.backend_coord(&ends[0]);
        page.draw_text(&row.label(), &text(HPos::Right), (x - 8, y))?;
    }
    let names = [OURS]
        .into_iter()
        .chain(others.into_iter().map(String::as_str));
    for (number, name) in names.enumerate() {
        let colour = if name == OURS {
            BLACK.filled()
        } else {
            Palette99::pick(number - 1).filled()
        };
        let dots = rows.iter().enumerate().flat_map(|(line, row)| {
            let own = marks(row).filter(|(each, _)| *each == name);
            own.map(move |(_, time)| Circle::new((time, height(line)), 5, colour))
        });
        chart.draw_series(dots)?;
        let (x, y) = chart.backend_coord(&(most, height(number)));
        page.draw(&Circle::new((x + 20, y), 5, colour))?;
        page.draw_text(name, &text(HPos::Left), (x + 32, y))?;
    }
    Ok(page.present()?)
}
