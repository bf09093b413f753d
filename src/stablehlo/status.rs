//! How checks travel. XLA cannot stop a program, so an exported one gives a last result more: its *status*.
//!
//! The status is a vector of `u64`. Its first element is 0, or the number of the first check that failed, counted from 1.
//! The others hold the bits of the values that the check's message shows, one element for each real number or part.

use std::fmt::Write;
use std::sync::Arc;

use tracelift_ir::{DType, Primitive, Source, Value};

use super::syntax::Attribute;
use crate::formulas::step::{Step, ensure};

/// The attribute of `@main` that lists its checks. Each is a list of its message and the types of the values in it.
pub(super) const ATTRIBUTE: &str = "tracelift.checks";

/// What is known of a check before it runs.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Check {
    pub message: Arc<str>,
    /// The type of the value for each `{}` of the message.
    pub details: Vec<DType>,
    pub source: Source,
}

impl Check {
    /// How many elements of a status it fills.
    pub(super) fn length(&self) -> usize {
        1 + self.details.iter().map(|dtype| dtype.size() / dtype.real().size()).sum::<usize>()
    }

    /// The error for a status that names this check.
    #[cfg(feature = "pjrt")]
    pub(crate) fn error(&self, status: &[u64]) -> crate::error::Error {
        use tracelift_ir::{Scalar, Type};

        let mut words = status[1..].iter();
        let mut read = |dtype: &DType| {
            let (mut bytes, part) = (vec![0; dtype.size()], unsigned(dtype.real()));
            for (bytes, &word) in bytes.chunks_mut(part.size()).zip(&mut words) {
                Scalar::Int(word.into()).write(part, bytes);
            }
            crate::runtime::render(&Type::new(*dtype, &[]), &bytes, None)
        };
        let message = crate::runtime::effects::fill(&self.message, self.details.iter().map(&mut read));
        crate::error::Error::check(message, self.source)
    }
}

/// The elements of a status that hold a value of rank 0.
pub(super) fn words(x: Value<'_>) -> Vec<Value<'_>> {
    match x.dtype() {
        DType::Bool => vec![x.convert(DType::U64)],
        dtype if dtype.is_complex() => [words(x.real()), words(x.imag())].concat(),
        _ => vec![x.bits(false).convert(DType::U64)],
    }
}

/// The inverse of [`words`].
fn from_words<'a>(dtype: DType, next: &mut impl FnMut() -> Value<'a>) -> Value<'a> {
    match dtype {
        DType::Bool => next().ne(0),
        _ if dtype.is_complex() => from_words(dtype.real(), next).complex(from_words(dtype.real(), next)),
        _ => next().convert(unsigned(dtype)).bitcast(dtype),
    }
}

fn unsigned(real: DType) -> DType {
    let fits = |dtype: &DType| dtype.is_unsigned() && dtype.size() == real.size();
    DType::ALL.iter().copied().find(fits).expect("every real type has an integer of its width")
}

/// The text of [`ATTRIBUTE`]. A check's line becomes the end of its message.
pub(super) fn describe(checks: &[Check]) -> String {
    let entry = |Check { message, details, source }: &Check| {
        let line = crate::error::at(source).replace("{}", "{ }");
        let types: String = details.iter().map(|dtype| format!(", \"{dtype}\"")).collect();
        format!("[\"{}{}\"{types}]", escaped(message), escaped(&line))
    };
    format!("{ATTRIBUTE} = [{}]", checks.iter().map(entry).collect::<Vec<_>>().join(", "))
}

/// Makes checks again of a status and of the [`ATTRIBUTE`] that describes it.
pub(super) fn restore(table: &Attribute<'_>, status: Option<Value<'_>>) -> Step<()> {
    let malformed = || format!("`{ATTRIBUTE}` must list each check's message and types");
    let Attribute::List(entries) = table else { return Err(malformed()) };
    let status = status.filter(|status| status.dtype() == DType::U64 && status.rank() == 1);
    let status = status.ok_or_else(|| format!("it has `{ATTRIBUTE}`, so its last result must be a vector of ui64"))?;
    // Each message ends with its own line.
    status.draft().set_source(None);
    for (number, entry) in (1..).zip(entries) {
        let check = parse(entry).ok_or_else(malformed)?;
        ensure!(check.length() <= status.shape()[0], "its status is too short for check {number}");
        let mut position = 0;
        let mut next = || {
            position += 1;
            status.take(0, position)
        };
        let mut operands = vec![status.take(0, 0).eq(number)];
        operands.extend(check.details.iter().map(|&dtype| from_words(dtype, &mut next)));
        status.draft().apply_many(Primitive::Check(check.message), &operands)?;
    }
    Ok(())
}

fn parse(entry: &Attribute<'_>) -> Option<Check> {
    let Attribute::List(items) = entry else { return None };
    let mut texts = items.iter().map(|item| if let Attribute::Word(text) = item { Some(*text) } else { None });
    let message = unescaped(texts.next()??)?.into();
    let details = texts.map(|name| DType::ALL.iter().copied().find(|dtype| Some(dtype.name()) == name));
    Some(Check { message, details: details.collect::<Option<_>>()?, source: None })
}

/// In MLIR's strings, a backslash and two hexadecimal digits stand for a byte.
fn escaped(text: &str) -> String {
    text.bytes().fold(String::new(), |mut text, byte| {
        match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => text.push(byte.into()),
            _ => write!(text, "\\{byte:02X}").expect("a string takes any text"),
        }
        text
    })
}

fn unescaped(text: &str) -> Option<String> {
    let (mut rest, mut bytes) = (text.bytes(), Vec::new());
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    while let Some(byte) = rest.next() {
        bytes.push(match byte {
            b'\\' => match rest.next()? {
                itself @ (b'\\' | b'"') => itself,
                high => digit(high)? << 4 | digit(rest.next()?)?,
            },
            _ => byte,
        });
    }
    String::from_utf8(bytes).ok()
}
