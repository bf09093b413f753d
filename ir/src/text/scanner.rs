//! Reading text a token at a time. The parsers of the IR and of StableHLO share it.

use std::fmt::Display;
use std::str::FromStr;

use crate::program::{Origin, Source};

/// What is wrong with a program's text, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
#[non_exhaustive]
pub struct ParseError {
    /// What was found, and what was expected.
    pub message: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The column in characters, counted from 1.
    pub column: usize,
}

/// The result of parsing.
pub type Parsed<T> = Result<T, ParseError>;

/// A position in a text, which always rests at the start of a token. A copy of it is a place to go back to.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
    comment_marks: &'static [&'static str],
    at_line_start: bool,
    line: usize,
}

impl<'a> Scanner<'a> {
    /// Starts past any byte-order mark. Comments run from one of the marks to the end of the line.
    pub fn new(text: &'a str, comment_marks: &'static [&'static str]) -> Scanner<'a> {
        let text = text.trim_start_matches('\u{feff}');
        let mut scanner = Scanner { text, rest: text, comment_marks, at_line_start: true, line: 1 };
        scanner.take(0);
        scanner
    }

    /// The text from the next token on.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// Whether the next token is the first of its line.
    pub fn at_line_start(&self) -> bool {
        self.at_line_start
    }

    /// The line of the next token, as the source of what it stands for.
    pub fn source(&self) -> Source {
        u32::try_from(self.line).ok().map(Origin::Text)
    }

    /// Takes a token of `length` bytes, and skips the space and comments behind it.
    pub fn take(&mut self, length: usize) -> &'a str {
        let (token, mut rest) = self.rest.split_at(length);
        self.at_line_start &= length == 0;
        loop {
            let next = rest.trim_start();
            self.at_line_start |= rest[..rest.len() - next.len()].contains(['\n', '\r']);
            if !self.comment_marks.iter().any(|mark| next.starts_with(mark)) {
                self.line += line_breaks(&self.rest[..self.rest.len() - next.len()]);
                self.rest = next;
                return token;
            }
            rest = &next[next.find(['\n', '\r']).unwrap_or(next.len())..];
        }
    }

    /// Takes the longest token, perhaps empty, whose characters all pass a test.
    pub fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()))
    }

    /// Whether `token` comes next, and not as the start of a longer word.
    pub fn sees(&self, token: &str) -> bool {
        self.rest.strip_prefix(token).is_some_and(|after| !(token.ends_with(in_word) && after.starts_with(in_word)))
    }

    /// Takes `token` if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        if seen {
            self.take(token.len());
        }
        seen
    }

    /// Takes `token`, which must come next.
    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    /// Takes letters, digits, `_`, `.` and `$`. If there are none, `what` was expected.
    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        Some(self.take_while(in_word)).filter(|word| !word.is_empty()).ok_or_else(|| self.expected(what))
    }

    /// Takes what may be a number: a word in which signs may stand too. It is empty if there is none.
    pub fn number(&mut self) -> &'a str {
        self.take_while(|c| in_word(c) || c == '-' || c == '+')
    }

    /// Takes a whole number that fits `T`.
    pub fn integer<T: FromStr>(&mut self) -> Parsed<T> {
        let start = *self;
        self.number().parse().map_err(|_| start.expected("a whole number in range"))
    }

    /// Takes a string in double quotes, and gives what is between them with its escapes as they are.
    pub fn string(&mut self) -> Parsed<&'a str> {
        let inside = self.rest.strip_prefix('"').ok_or_else(|| self.expected("a string"))?;
        let mut escaped = false;
        let end = inside.bytes().position(|byte| {
            let ends = matches!(byte, b'\n' | b'\r') || (byte == b'"' && !escaped);
            escaped = byte == b'\\' && !escaped;
            ends
        });
        let end =
            end.filter(|&end| inside[end..].starts_with('"')).ok_or_else(|| self.error("the string has no end"))?;
        self.take(end + 2);
        Ok(&inside[..end])
    }

    /// Takes items between commas, in the two brackets that are given, such as `"[]"`.
    pub fn list<T>(&mut self, brackets: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let (open, close) = brackets.split_at(1);
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.sees(close) {
                return Err(self.expected(format_args!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// An error at the next token that says what it is, and what should be there.
    pub fn expected(&self, what: impl Display) -> ParseError {
        let word: String = self.rest.chars().take_while(|&c| in_word(c) || c == '-').take(40).collect();
        let found = match self.rest.chars().next() {
            None => "the end of the text".to_owned(),
            Some(c) if word.is_empty() => format!("`{}`", c.escape_debug()),
            Some(_) => format!("`{word}`"),
        };
        self.error(format_args!("expected {what}, but found {found}"))
    }

    /// An error at the next token. Finding its line takes time, so make one only to fail with it.
    pub fn error(&self, message: impl Display) -> ParseError {
        let before = &self.text[..self.text.len() - self.rest.len()];
        let column = before.chars().rev().take_while(|&c| c != '\n' && c != '\r').count() + 1;
        ParseError { message: message.to_string(), line: self.line, column }
    }
}

/// Lines end in a line feed, a carriage return, or both.
fn line_breaks(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
    (0..bytes.len()).filter(ends_line).count()
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$')
}
