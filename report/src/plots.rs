use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

const WIDTH: u32 = 900;
const HEIGHT: u32 = 380;
const FONT: (&str, u32) = ("sans-serif", 16);
/// The Okabe-Ito palette, which is distinguishable with colour blindness.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(213, 94, 0),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];

/// An SVG image.
pub struct Plot(pub String);

pub struct Bar {
    pub label: String,
    pub value: f64,
    /// Drawn as a whisker.
    pub interval: Option<[f64; 2]>,
}

pub struct Series {
    pub label: String,
    pub points: Vec<(f64, f64)>,
}

/// A scatter series. `trend` maps x to the fitted value and the half width of its confidence band.
pub struct Scatter {
    pub series: Series,
    pub trend: Box<dyn Fn(f64) -> (f64, f64)>,
}

impl Plot {
    /// Horizontal bars, from the top down.
    pub fn bars(axis: &str, bars: &[Bar]) -> Result<Self> {
        let ends =
            bars.iter().flat_map(|bar| bar.interval.into_iter().flatten().chain([bar.value]));
        render_svg(60 + 26 * bars.len() as u32, |area| {
            let mut chart = ChartBuilder::on(area)
                .margin_right(30)
                .margin_left(20 + estimate_text_width(bars.iter().map(|bar| &bar.label)))
                .x_label_area_size(50)
                .build_cartesian_2d(
                    compute_axis_range(ends.chain([0.0])),
                    bars.len() as f64..0.0,
                )?;
            let mut mesh = chart.configure_mesh();
            mesh.disable_y_mesh().max_light_lines(0).label_style(FONT).x_desc(axis).draw()?;
            let right_aligned = TextStyle::from(FONT).pos(Pos::new(HPos::Right, VPos::Center));
            for (bar, middle) in bars.iter().zip((0u16..).map(|row| f64::from(row) + 0.5)) {
                let corners = [(0.0, middle - 0.35), (bar.value, middle + 0.35)];
                chart.draw_series([Rectangle::new(corners, COLOURS[0].mix(0.8).filled())])?;
                let whisker = bar.interval.map(|ends| ends.map(|end| (end, middle)));
                chart.draw_series(
                    whisker.map(|ends| PathElement::new(ends, BLACK.stroke_width(2))),
                )?;
                let (x, y) = chart.backend_coord(&(chart.x_range().start, middle));
                area.draw_text(&bar.label, &right_aligned, (x - 8, y))?;
            }
            Ok(())
        })
    }

    /// A line plot. The vertical axis includes zero.
    pub fn lines(axes: [&str; 2], series: &[Series]) -> Result<Self> {
        draw_with_legend(axes, &series.iter().collect::<Vec<_>>(), |chart, index, colour| {
            chart.draw_series(LineSeries::new(
                series[index].points.clone(),
                colour.stroke_width(2),
            ))?;
            Ok(())
        })
    }

    pub fn scatters(axes: [&str; 2], scatters: &[Scatter]) -> Result<Self> {
        draw_with_legend(
            axes,
            &scatters.iter().map(|cloud| &cloud.series).collect::<Vec<_>>(),
            |chart, index, colour| {
                let (Scatter { series, trend }, Range { start, end }) =
                    (&scatters[index], chart.x_range());
                let xs = (0..=40).map(|step| start + (end - start) * f64::from(step) / 40.0);
                let line = |side: f64| {
                    let points = xs.clone().map(move |x| (x, trend(x).0 + side * trend(x).1));
                    points.filter(|(_, y)| y.is_finite())
                };
                let band: Vec<_> = line(1.0).chain(line(-1.0).rev()).collect();
                chart.draw_series([Polygon::new(band, colour.mix(0.12))])?;
                chart.draw_series(LineSeries::new(line(0.0), colour.stroke_width(2)))?;
                chart.draw_series(
                    series
                        .points
                        .iter()
                        .map(|&point| Circle::new(point, 3, colour.mix(0.7).filled())),
                )?;
                Ok(())
            },
        )
    }
}

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// `draw_content` draws the series at a given index. The legend is outside the chart area.
fn draw_with_legend(
    axes: [&str; 2],
    series: &[&Series],
    draw_content: impl Fn(&mut Chart, usize, RGBColor) -> Result<()>,
) -> Result<Plot> {
    let points = || series.iter().flat_map(|one| &one.points);
    let legend_width = 40 + estimate_text_width(series.iter().map(|one| &one.label));
    render_svg(HEIGHT, |area| {
        let (x_values, y_values) = (points().map(|p| p.0), points().map(|p| p.1).chain([0.0]));
        let mut chart = ChartBuilder::on(area)
            .margin(15)
            .margin_right(legend_width)
            .x_label_area_size(50)
            .y_label_area_size(80)
            .build_cartesian_2d(compute_axis_range(x_values), compute_axis_range(y_values))?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).label_style(FONT).x_desc(axes[0]).y_desc(axes[1]).draw()?;
        for (index, (one, colour)) in series.iter().zip(COLOURS.into_iter().cycle()).enumerate() {
            draw_content(&mut chart, index, colour)?;
            let (x, y) = ((WIDTH - legend_width + 15).cast_signed(), 25 + 22 * index as i32);
            area.draw(&Circle::new((x, y), 5, colour.filled()))?;
            area.draw_text(
                &one.label,
                &TextStyle::from(FONT).pos(Pos::new(HPos::Left, VPos::Center)),
                (x + 10, y),
            )?;
        }
        Ok(())
    })
}

/// The approximate width of the longest label, in pixels.
fn estimate_text_width<'a>(labels: impl Iterator<Item = &'a String>) -> u32 {
    7 * labels.map(|label| label.chars().count()).max().unwrap_or(0).min(50) as u32
}

fn render_svg(
    height: u32,
    draw_content: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Result<()>,
) -> Result<Plot> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
    draw_content(&area)?;
    area.present()?;
    drop(area);
    Ok(Plot(svg))
}

/// The range of `values` with a margin, except below a minimum of zero.
fn compute_axis_range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let finite = values.filter(|value| value.is_finite());
    let ends = finite.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (low, high) = ends.unwrap_or_default();
    let margin = if high > low { 0.04 * (high - low) } else { 1.0 };
    (if low == 0.0 { low } else { low - margin })..high + margin
}
