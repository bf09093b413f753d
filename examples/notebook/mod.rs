//! Makes a notebook of an example.
//!
//! A notebook is an ordinary program whose `main` starts with `let _page = notebook::open!();`. Its `//!` header and its
//! `//:` comments are prose, in a little Markdown, and the code between them forms cells. What [`show!`] prints and what
//! [`Plot`] draws belongs to the cell that asked for it. The prose is narrated on the terminal as the program reaches
//! it, and the whole is saved as `target/notebooks/NAME.html` when `main` ends.

mod html;
mod plot;
mod source;

use std::io::{self, Write};
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, thread};

use indicatif::{ProgressBar, ProgressIterator, ProgressStyle};
pub use plot::{Plot, show_images};
use source::Cell;
use tracelift::{Array, array};

/// Starts the notebook whose source is the calling file.
macro_rules! open {
    () => {
        $crate::notebook::Page::open(env!("CARGO_CRATE_NAME"), include_str!(concat!(env!("CARGO_CRATE_NAME"), ".rs")))
    };
}

/// Like `println!`, but to the page too.
macro_rules! show {
    ($($arguments:tt)*) => {
        $crate::notebook::show_text(format!($($arguments)*))
    };
}

pub(crate) use {open, show};

/// What a cell has produced.
enum Output {
    Text(String),
    /// Running text, which is set larger.
    Passage(String),
    Figure(String),
}

struct Notebook {
    cells: Vec<(Cell, Vec<Output>)>,
    /// The number of cells whose prose has been narrated.
    reached: usize,
}

fn notebook() -> MutexGuard<'static, Notebook> {
    static NOTEBOOK: Mutex<Notebook> = Mutex::new(Notebook { cells: Vec::new(), reached: 0 });
    NOTEBOOK.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Notebook {
    /// Narrates up to the cell that holds `line`, and returns the outputs of the furthest cell reached.
    fn reach(&mut self, line: u32) -> &mut Vec<Output> {
        while let Some((cell, _)) = self.cells.get(self.reached).filter(|(cell, _)| cell.line <= line) {
            println!("\n{}", cell.prose);
            self.reached += 1;
        }
        &mut self.cells[..self.reached].last_mut().expect("`main` starts with `notebook::open!()`").1
    }
}

/// Saves the page when it is dropped, so that a failed run leaves what it had reached.
#[must_use = "the page is saved when this is dropped"]
pub struct Page {
    path: PathBuf,
}

impl Page {
    /// Use [`open!`].
    pub fn open(name: &str, source: &str) -> Page {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("target/notebooks/{name}.html"));
        println!("This notebook is saved, with its code and plots, as {}", path.display());
        notebook().cells = source::cells(source).into_iter().map(|cell| (cell, Vec::new())).collect();
        Page { path }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let mut notebook = notebook();
        if !thread::panicking() {
            notebook.reach(u32::MAX);
        }
        let page = html::page(&notebook.cells[..notebook.reached]);
        let folder = self.path.parent().expect("the page is in a folder");
        if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&self.path, page)) {
            eprintln!("cannot save {}: {error}", self.path.display());
            std::process::exit(1);
        }
    }
}

/// Use [`show!`].
#[track_caller]
pub fn show_text(text: String) {
    let mut notebook = notebook();
    let outputs = notebook.reach(Location::caller().line());
    println!("{}", text.trim_end());
    match outputs.last_mut() {
        Some(Output::Text(earlier)) => *earlier += &format!("\n{}", text.trim_end()),
        _ => outputs.push(Output::Text(text.trim_end().to_owned())),
    }
}

/// Prints running text as its pieces arrive, and puts it on the page. A character may be split between pieces.
#[track_caller]
pub fn stream<'a>(pieces: impl Iterator<Item = &'a [u8]>) {
    notebook().reach(Location::caller().line());
    let (mut bytes, mut printed) = (Vec::new(), 0);
    for piece in pieces {
        bytes.extend_from_slice(piece);
        let text = String::from_utf8_lossy(&bytes);
        let whole = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        print!("{}", &whole[printed..]);
        let _ = io::stdout().flush();
        printed = whole.len();
    }
    let text = String::from_utf8_lossy(&bytes).into_owned();
    println!("{}", &text[printed..]);
    notebook().reach(Location::caller().line()).push(Output::Passage(text));
}

#[track_caller]
fn show_figure(title: &str, html: String) {
    notebook().reach(Location::caller().line()).push(Output::Figure(html));
    println!("[figure: {title}]");
}

/// `steps`, with a progress bar on the terminal while they last.
#[track_caller]
pub fn progress<I: ExactSizeIterator>(label: &'static str, steps: I) -> impl Iterator<Item = I::Item> {
    notebook().reach(Location::caller().line());
    let style =
        ProgressStyle::with_template("{msg} {bar:40.cyan/blue} {pos}/{len} {elapsed}").expect("a valid template");
    let bar = ProgressBar::new(steps.len() as u64).with_style(style).with_message(label);
    steps.progress_with(bar)
}

/// The rows of numbers in a text of comma-separated values, as an `f64` matrix. A header is skipped.
pub fn read_csv(text: &str) -> Array {
    let rows = text.lines().skip_while(|line| line.starts_with(char::is_alphabetic));
    let numbers = |row: &str| row.split(',').map(|field| field.parse().expect("a number")).collect::<Vec<f64>>();
    array(rows.map(numbers).collect::<Vec<_>>())
}
