//! Renders several reports of `tunewhen bench --json` as one comparison page.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use tunewhen_report::{Bar, Page, Plot, Series};

#[derive(Deserialize)]
pub struct Report {
    version: String,
    device: Device,
    model: String,
    kernel: String,
    cores: String,
    matches_reference: bool,
    track: String,
    cold_start_ms: f64,
    stages: Vec<Stage>,
    real_time_factor: f64,
    sustained: Sustained,
    peak_memory_bytes: Option<f64>,
}

#[derive(Deserialize)]
struct Device {
    name: String,
    cpu: String,
    system: String,
}

#[derive(Deserialize)]
struct Stage {
    name: String,
    per: String,
    median_ms: f64,
    p95_ms: f64,
    p99_ms: f64,
}

#[derive(Deserialize)]
struct Sustained {
    duration_s: f64,
    window_ms: Vec<f64>,
    slowdown: f64,
}

pub fn parse_report(json: &str) -> Result<Report> {
    serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .context("expected a report from `tunewhen bench --json`")
}

pub fn write_page(paths: &[PathBuf], output: &Path) -> Result<()> {
    let read = |path: &PathBuf| {
        let report =
            fs::read_to_string(path).map_err(Into::into).and_then(|json| parse_report(&json));
        report.with_context(|| path.display().to_string())
    };
    let html = render_page(&paths.iter().map(read).collect::<Result<Vec<_>>>()?)?;
    fs::write(output, html).with_context(|| output.display().to_string())?;
    println!("{}", output.display());
    Ok(())
}

impl Report {
    fn format_label(&self) -> String {
        let cores =
            if self.cores == "any" { String::new() } else { format!(", {} cores", self.cores) };
        format!("{} ({}{cores})", self.device.name, self.kernel)
    }

    fn find_stage(&self, name: &str) -> Option<&Stage> {
        self.stages.iter().find(|stage| stage.name == name)
    }
}

fn render_page(reports: &[Report]) -> Result<String> {
    let mut page = Page::new("tunewhen's latency");
    let header: Vec<String> =
        [String::new()].into_iter().chain(reports.iter().map(Report::format_label)).collect();
    let row = |name: &str, cell: &dyn Fn(&Report) -> String| {
        [name.to_owned()].into_iter().chain(reports.iter().map(cell)).collect::<Vec<_>>()
    };
    let megabytes = |r: &Report| r.peak_memory_bytes.map(|bytes| format!("{:.1}", bytes / 1e6));
    page.table(
        &header,
        [
            row("Processor", &|r| format!("{}, {}", r.device.cpu, r.device.system)),
            row("Release and model", &|r| format!("{}, {}", r.version, r.model)),
            row("Track", &|r| r.track.clone()),
            row("Equals the reference", &|r| if r.matches_reference { "yes" } else { "NO" }.into()),
            row("Cold start, ms", &|r| format!("{:.1}", r.cold_start_ms)),
            row("Listening, % of a core", &|r| format!("{:.3}", 100.0 * r.real_time_factor)),
            row("Slowdown under load", &|r| format!("{:.2}×", r.sustained.slowdown)),
            row("The process's peak memory, MB", &|r| megabytes(r).unwrap_or_default()),
        ],
    );
    if reports.iter().any(|report| report.track != reports[0].track) {
        page.paragraph(
            "The reports timed different tracks, so their times for a track do not compare.",
        );
    }

    page.heading("Each stage, on one thread");
    for (name, caption) in
        [("tag", "A track"), ("live", "A window"), ("network", "The network alone")]
    {
        let bar = |report: &Report| {
            let &Stage { median_ms, p99_ms, .. } = report.find_stage(name)?;
            Some(Bar {
                label: report.format_label(),
                value: median_ms,
                interval: Some([median_ms, p99_ms]),
            })
        };
        let bars: Vec<Bar> = reports.iter().filter_map(bar).collect();
        page.figure(
            caption,
            Plot::bars("ms: the median, and a line to the 99th percentile", &bars)?,
        );
    }
    page.paragraph("The median, 95th and 99th percentiles, in ms:");
    let format_percentiles =
        |s: &Stage| format!("{:.3}, {:.3}, {:.3}", s.median_ms, s.p95_ms, s.p99_ms);
    let stages = reports.iter().take(1).flat_map(|report| &report.stages).map(
        |Stage { name, per, .. }| {
            row(&format!("{name}, a {per}"), &|r| {
                r.find_stage(name).map(format_percentiles).unwrap_or_default()
            })
        },
    );
    page.table(&header, stages);

    page.heading("Under sustained load");
    let series = |report: &Report| {
        let Sustained { duration_s, window_ms, .. } = &report.sustained;
        let time_s = (1u16..).map(|part| f64::from(part) * duration_s / window_ms.len() as f64);
        Series {
            label: report.format_label(),
            points: time_s.zip(window_ms.iter().copied()).collect(),
        }
    };
    let series: Vec<Series> = reports.iter().map(series).collect();
    page.figure(
        "A window, as the device heats",
        Plot::lines(["seconds of sustained load", "ms"], &series)?,
    );
    Ok(page.to_html())
}

#[test]
fn page_lists_each_device_and_escapes_its_name() {
    let report = |name: &str, ms: f64| {
        let stage = serde_json::json!({"name": "tag", "per": "track", "median_ms": ms, "p95_ms": 98, "p99_ms": 99});
        let json = serde_json::json!({
            "version": "1", "device": {"name": name, "cpu": "c", "system": "s"}, "model": "m", "kernel": "k",
            "cores": "big", "matches_reference": true, "track": name, "cold_start_ms": 1, "stages": [stage],
            "real_time_factor": 0.01, "sustained": {"duration_s": 2, "window_ms": [1, 2], "slowdown": 2},
        });
        parse_report(&json.to_string()).unwrap()
    };
    let html = render_page(&[report("<script>", 12.5), report("other", 40.0)]).unwrap();
    assert!(html.contains("12.500, 98.000, 99.000") && html.contains("other (k, big cores)"));
    assert!(html.contains("different tracks") && html.matches("<svg").count() == 4);
    assert!(!html.contains("<script") && html.matches("&lt;script&gt;").count() >= 4);
}
