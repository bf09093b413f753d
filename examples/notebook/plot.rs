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
        let points = || self.series.iter().flat_map(|series| &series.points);
        let x = extent(points().map(|point| point.0));
        let mut svg = String::new();
        let drawn = if self.log_y {
            let logs = extent(points().map(|point| point.1.ln()));
            self.draw(&mut svg, x, (logs.start.exp()..logs.end.exp()).log_scale())
        } else {
            self.draw(&mut svg, x, extent(points().map(|point| point.1)))
        };
        drawn.expect("a chart can be drawn into a string");
        show_figure(&self.title, format!("<figcaption>{}</figcaption>{svg}", escape(&self.title)));
    }

    fn draw<Y>(&self, svg: &mut String, x: Range<f64>, y: Y) -> Result<(), Box<dyn Error>>
    where
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let (font, tick) = (("sans-serif", 16), |value: &f64| format!("{}", *value as f32));
        let area = SVGBackend::with_string(svg, (820, 380)).into_drawing_area();
        let mut builder = ChartBuilder::on(&area);
        let mut chart = builder.margin(12).x_label_area_size(44).y_label_area_size(64).build_cartesian_2d(x, y)?;
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.07)).axis_style(BLACK.mix(0.4)).label_style(font);
        mesh.x_label_formatter(&tick).y_label_formatter(&tick).x_desc(&self.axes[0]).y_desc(&self.axes[1]).draw()?;

        let mut labels = Vec::new();
        for Series { label, mark, points } in &self.series {
            let known = labels.iter().position(|known| *known == label);
            let color = COLORS[known.unwrap_or(labels.len()) % COLORS.len()];
            let drawn = match mark {
                Mark::Line => chart.draw_series([PathElement::new(points.clone(), color.stroke_width(2))]),
                Mark::Dots => chart.draw_series(points.iter().map(|&point| Circle::new(point, 3, color.filled()))),
                Mark::Area => chart.draw_series([Polygon::new(points.clone(), color.mix(0.25))]),
            }?;
            if known.is_none() {
                labels.push(label);
                drawn.label(label).legend(move |(x, y)| Rectangle::new([(x, y - 4), (x + 16, y + 4)], color.filled()));
            }
        }
        if labels.len() > 1 {
            let mut legend = chart.configure_series_labels();
            legend
                .position(SeriesLabelPosition::UpperRight)
                .background_style(WHITE.mix(0.85))
                .label_font(font)
                .draw()?;
        }
        Ok(area.present()?)
    }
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
