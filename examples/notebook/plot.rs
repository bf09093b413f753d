//! Charts and images, as SVG.

use std::error::Error;
use std::ops::Range;

use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;
use tracelift::{Array, DType};

use super::html::escape;
use super::show_figure;

const COLORS: [RGBColor; 5] = [
    RGBColor(37, 99, 235),
    RGBColor(234, 88, 12),
    RGBColor(22, 163, 74),
    RGBColor(147, 51, 234),
    RGBColor(87, 96, 106),
];

/// Plotters rounds to whole pixels, so charts are drawn this many times too large, and the page shrinks them.
const ZOOM: u32 = 4;

/// A chart of several series. Those with one label share a colour and an entry in the legend.
#[must_use = "call `show`"]
pub struct Plot {
    title: String,
    axes: [String; 2],
    log_y: bool,
    series: Vec<Series>,
}

struct Series {
    label: String,
    mark: Mark,
    points: Vec<(f64, f64)>,
}

enum Mark {
    Line,
    Dots,
    Area,
    /// A stroke between each two points.
    Strokes,
}

fn numbers(array: &Array) -> Vec<f64> {
    array.astype(DType::F64).to_vec()
}

fn points(x: &Array, y: &Array) -> Vec<(f64, f64)> {
    assert_eq!(x.size(), y.size(), "a series has a y for each x");
    numbers(x).into_iter().zip(numbers(y)).collect()
}

/// The range of the finite values, with a margin.
fn extent(values: impl Iterator<Item = f64>) -> Range<f64> {
    let finite = values.filter(|value| value.is_finite());
    let (low, high) = finite.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let margin = if high > low { 0.03 * (high - low) } else { 1.0 };
    low - margin..high + margin
}

impl Plot {
    /// An empty chart with a title and the names of its axes.
    pub fn new(title: &str, x: &str, y: &str) -> Plot {
        Plot { title: title.into(), axes: [x.into(), y.into()], log_y: false, series: Vec::new() }
    }

    /// Makes the vertical axis logarithmic.
    pub fn log_y(self) -> Plot {
        Plot { log_y: true, ..self }
    }

    /// Adds a line through the points.
    pub fn line(self, label: &str, x: &Array, y: &Array) -> Plot {
        self.add(label, Mark::Line, points(x, y))
    }

    /// Adds a dot at each point.
    pub fn dots(self, label: &str, x: &Array, y: &Array) -> Plot {
        self.add(label, Mark::Dots, points(x, y))
    }

    /// Shades the area between two lines.
    pub fn band(self, label: &str, x: &Array, low: &Array, high: &Array) -> Plot {
        let outline = points(x, low).into_iter().chain(points(x, high).into_iter().rev());
        self.add(label, Mark::Area, outline.collect())
    }

    /// Adds an upright stroke from `low` to `high` at each `x`.
    pub fn intervals(self, label: &str, x: &Array, low: &Array, high: &Array) -> Plot {
        let ends = points(x, low).into_iter().zip(points(x, high)).flat_map(|(low, high)| [low, high]);
        self.add(label, Mark::Strokes, ends.collect())
    }

    /// Shades the density of the samples over `range`.
    pub fn histogram(self, label: &str, samples: &Array, range: Range<f64>) -> Plot {
        const BINS: usize = 60;
        let width = (range.end - range.start) / BINS as f64;
        let mut densities = [0.0; BINS];
        for sample in numbers(samples).into_iter().filter(|sample| range.contains(sample)) {
            densities[(((sample - range.start) / width) as usize).min(BINS - 1)] +=
                1.0 / (width * samples.size() as f64);
        }
        let edge = |bin: usize| range.start + width * bin as f64;
        let tops = (0..BINS).flat_map(|bin| [(edge(bin), densities[bin]), (edge(bin + 1), densities[bin])]);
        self.add(label, Mark::Area, tops.chain([(range.end, 0.0), (range.start, 0.0)]).collect())
    }

    fn add(mut self, label: &str, mark: Mark, points: Vec<(f64, f64)>) -> Plot {
        self.series.push(Series { label: label.into(), mark, points });
        self
    }

    /// Puts the chart on the page.
    #[track_caller]
    pub fn show(self) {
        let heights = || self.points().map(|point| point.1);
        let mut svg = String::new();
        let drawn = if self.log_y {
            let logs = extent(heights().map(f64::ln));
            let range = logs.start.exp()..logs.end.exp();
            self.draw(&mut svg, range.clone().log_scale().with_key_points(log_ticks(range)))
        } else {
            self.draw(&mut svg, extent(heights()))
        };
        drawn.expect("a chart can be drawn into a string");
        let (title, legend) = (escape(&self.title), self.legend());
        show_figure(&self.title, format!(r#"<figcaption>{title}</figcaption>{legend}<div class="chart">{svg}</div>"#));
    }

    fn points(&self) -> impl Iterator<Item = &(f64, f64)> {
        self.series.iter().flat_map(|series| &series.points)
    }

    /// Each label once, with its colour.
    fn colors(&self) -> Vec<(&str, RGBColor)> {
        let mut colors = Vec::new();
        for Series { label, .. } in &self.series {
            if colors.iter().all(|(known, _)| known != label) {
                colors.push((label.as_str(), COLORS[colors.len() % COLORS.len()]));
            }
        }
        colors
    }

    /// It stands above the chart, where it hides no data.
    fn legend(&self) -> String {
        let entry = |&(label, RGBColor(r, g, b)): &(&str, RGBColor)| {
            format!(r#"<span class="legend"><i style="background: rgb({r} {g} {b})"></i>{}</span>"#, escape(label))
        };
        let colors = self.colors();
        if colors.len() > 1 { colors.iter().map(entry).collect() } else { String::new() }
    }

    fn draw<Y>(&self, svg: &mut String, y: Y) -> Result<(), Box<dyn Error>>
    where
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let x = extent(self.points().map(|point| point.0));
        let is_count = self.points().all(|point| point.0.fract() == 0.0);
        let y_tick = |value: &f64| format!("{}", *value as f32);
        let x_tick = |value: &f64| if is_count && value.fract() != 0.0 { String::new() } else { y_tick(value) };

        let area = SVGBackend::with_string(svg, (820 * ZOOM, 380 * ZOOM)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        builder.margin(12 * ZOOM).x_label_area_size(44 * ZOOM).y_label_area_size(64 * ZOOM);
        let mut chart = builder.build_cartesian_2d(x, y)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).set_all_tick_mark_size(4 * ZOOM).label_style(("sans-serif", 16 * ZOOM));
        mesh.bold_line_style(BLACK.mix(0.07).stroke_width(ZOOM)).axis_style(BLACK.mix(0.4).stroke_width(ZOOM));
        mesh.x_label_formatter(&x_tick)
            .y_label_formatter(&y_tick)
            .x_desc(&self.axes[0])
            .y_desc(&self.axes[1])
            .draw()?;

        let colors = self.colors();
        for Series { label, mark, points } in &self.series {
            let (_, color) = colors.iter().find(|(known, _)| known == label).expect("each label has a colour");
            let path = |points: &[(f64, f64)]| PathElement::new(points, color.stroke_width(2 * ZOOM));
            let dot = |&point: &(f64, f64)| Circle::new(point, 7 * ZOOM / 2, color.filled());
            match mark {
                Mark::Line => chart.draw_series([path(points)]),
                Mark::Strokes => chart.draw_series(points.chunks(2).map(path)),
                Mark::Dots => chart.draw_series(points.iter().map(dot)),
                Mark::Area => chart.draw_series([Polygon::new(points.clone(), color.mix(0.25))]),
            }?;
        }
        Ok(area.present()?)
    }
}

/// The powers of ten in a range, with their doubles and quintuples if there is room.
fn log_ticks(range: Range<f64>) -> Vec<f64> {
    let powers = range.start.log10().floor() as i32..=range.end.log10().floor() as i32;
    let factors = if range.end / range.start < 1e4 { &[1.0, 2.0, 5.0][..] } else { &[1.0] };
    let ticks = powers.flat_map(|power| factors.iter().map(move |factor| factor * 10f64.powi(power)));
    ticks.filter(|tick| range.contains(tick)).collect()
}

/// Puts small grey images on the page, each with a caption. An image is a matrix, in which 1 is black.
#[track_caller]
pub fn show_images(title: &str, images: &[Array], caption: impl Fn(usize) -> String) {
    let mut html = format!("<figcaption>{}</figcaption>", escape(title));
    for (index, image) in images.iter().enumerate() {
        let &[height, width] = image.shape() else { panic!("an image has two axes") };
        html += &format!(r#"<div class="image"><svg viewBox="0 0 {width} {height}" shape-rendering="crispEdges">"#);
        for (pixel, ink) in numbers(image).iter().enumerate().filter(|(_, ink)| **ink > 0.0) {
            let (x, y) = (pixel % width, pixel / width);
            html += &format!(r#"<rect x="{x}" y="{y}" width="1" height="1" opacity="{ink:.2}"/>"#);
        }
        html += &format!("</svg>{}</div>", escape(&caption(index)));
    }
    show_figure(title, html);
}
