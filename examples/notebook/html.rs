//! Writes a notebook as one page that needs no other file.

use super::{Cell, Output};

const STYLE: &str = include_str!("style.css");

const KEYWORDS: &[&str] = &[
    "as", "const", "else", "enum", "false", "fn", "for", "if", "impl", "in", "let", "match", "move", "mut", "return",
    "static", "struct", "true", "type", "use", "while",
];

pub fn page(cells: &[(Cell, Vec<Output>)]) -> String {
    let heading = cells.first().and_then(|(cell, _)| cell.prose.lines().next()).unwrap_or_default();
    let title = escape(heading.trim_start_matches(['#', ' ']));
    let mut body = String::new();
    for (cell, outputs) in cells {
        body.extend(cell.prose.split("\n\n").map(block));
        if !cell.code.is_empty() {
            body += &format!("<pre class=\"code\">{}</pre>\n", highlight(&cell.code));
        }
        body.extend(outputs.iter().map(|output| match output {
            Output::Text(text) => format!("<pre class=\"output\">{}</pre>\n", escape(text)),
            Output::Passage(text) => format!("<pre class=\"output passage\">{}</pre>\n", escape(text)),
            Output::Figure(figure) => format!("<figure>{figure}</figure>\n"),
        }));
    }
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n<main>\n{body}</main>\n</html>\n"
    )
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// A heading, a list, an indented formula or a paragraph.
fn block(text: &str) -> String {
    let text = text.trim_end();
    if let Some(heading) = text.strip_prefix("# ") {
        format!("<h1>{}</h1>\n", inline(heading))
    } else if let Some(heading) = text.strip_prefix("## ") {
        format!("<h2>{}</h2>\n", inline(heading))
    } else if let Some(items) = text.strip_prefix("- ") {
        format!("<ul><li>{}</ul>\n", items.split("\n- ").map(inline).collect::<Vec<_>>().join("<li>"))
    } else if text.starts_with("    ") {
        format!("<pre class=\"formula\">{}</pre>\n", escape(text))
    } else {
        format!("<p>{}</p>\n", inline(text))
    }
}

/// Marks up `` `code` `` and `*emphasis*`.
fn inline(text: &str) -> String {
    fn between(text: &str, delimiter: char, tag: &str, outside: fn(&str) -> String) -> String {
        let mark = |(i, part)| if i % 2 == 1 { format!("<{tag}>{}</{tag}>", escape(part)) } else { outside(part) };
        text.split(delimiter).enumerate().map(mark).collect()
    }
    between(text, '`', "code", |text| between(text, '*', "em", escape))
}

fn highlight(mut code: &str) -> String {
    let mut html = String::new();
    while !code.is_empty() {
        let (length, class) = token(code);
        let text = escape(&code[..length]);
        html += &class.map_or_else(|| text.clone(), |class| format!("<span class=\"{class}\">{text}</span>"));
        code = &code[length..];
    }
    html
}

/// The length of the token that `code` starts with, and its class in the style sheet.
fn token(code: &str) -> (usize, Option<&'static str>) {
    if code.starts_with("//") {
        return (code.find('\n').unwrap_or(code.len()), Some("comment"));
    }
    if let Some(rest) = code.strip_prefix('"') {
        let close = rest.match_indices('"').find(|&(at, _)| !rest[..at].ends_with('\\'));
        return (close.map_or(code.len(), |(at, _)| at + 2), Some("string"));
    }
    let length = code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len());
    match code.split_at(length) {
        ("", _) => (code.chars().next().map_or(0, char::len_utf8), None),
        (word, _) if KEYWORDS.contains(&word) => (length, Some("keyword")),
        (word, _) if word.starts_with(char::is_numeric) => (length, Some("number")),
        (word, _) if word.starts_with(char::is_uppercase) => (length, Some("type")),
        (_, rest) => (length, rest.starts_with(['(', '!']).then_some("call")),
    }
}
