//! Splits a notebook's source into prose and code.

/// Some prose, and the code that follows it.
pub struct Cell {
    /// The line on which the prose starts.
    pub line: u32,
    pub prose: String,
    pub code: String,
}

/// The header, and then the cells of `main`, which is the file's last item.
pub fn cells(source: &str) -> Vec<Cell> {
    let mut cells: Vec<Cell> = Vec::new();
    let mut in_prose = false;
    for (text, line) in source.lines().zip(1..) {
        let prose = text.strip_prefix("//!").or_else(|| text.strip_prefix("    //:"));
        if prose.is_some() && !in_prose {
            cells.push(Cell { line, prose: String::new(), code: String::new() });
        }
        in_prose = prose.is_some();
        let Some(cell) = cells.last_mut() else { continue };
        match prose {
            Some(prose) => cell.prose.extend([prose.strip_prefix(' ').unwrap_or(prose), "\n"]),
            None if is_scaffolding(text) => {}
            None => cell.code.extend([text.strip_prefix("    ").unwrap_or(text), "\n"]),
        }
    }
    cells.iter_mut().for_each(|cell| cell.code = cell.code.trim().to_owned());
    cells
}

/// Whether a line only makes the file a notebook, and so would tell its reader nothing.
fn is_scaffolding(line: &str) -> bool {
    ["mod language;", "pub mod notebook;", "    Ok(())", "}"].contains(&line)
        || line.starts_with("fn main()")
        || line.starts_with("use notebook::")
        || line.ends_with("notebook::open!();")
}
