//! Reading programs. Memory and time are linear in the text, and recursion is bounded by the limit on nesting.

use std::collections::HashMap;
use std::str::FromStr;

use super::parameters::Read;
use super::{MAGIC, ParseError, Parsed, Scanner, VERSION};
use crate::builder::Builder;
use crate::dtype::DType;
use crate::literal::Literal;
use crate::primitive::Primitive;
use crate::program::{Program, Var};
use crate::types::Type;

/// Reads the text form. The result passes the verifier.
///
/// ```
/// use tracelift_ir::Program;
///
/// let text = "tracelift 1
/// fn main(a: f32[3]) {
///   b: f32[3] = mul a, 2.0:f32
///   return b
/// }";
/// assert_eq!(text.parse::<Program>()?.to_string(), text);
/// # Ok::<(), tracelift_ir::ParseError>(())
/// ```
impl FromStr for Program {
    type Err = ParseError;

    fn from_str(text: &str) -> Parsed<Program> {
        let scanner = &mut Scanner::new(text, &["//", "#"]);
        if !scanner.eat(MAGIC) {
            return Err(scanner.expected(format_args!("the header `{MAGIC} {VERSION}`")));
        }
        let start = *scanner;
        let version: u32 = scanner.integer()?;
        if version != VERSION {
            return Err(start.error(format_args!("the text has version {version}, but this release reads {VERSION}")));
        }
        let mut functions = HashMap::new();
        loop {
            scanner.expect("fn")?;
            let start = *scanner;
            let name = scanner.word("the name of a function")?;
            let program = function(scanner, &functions, 0)?;
            if name == "main" {
                let ended = scanner.rest().is_empty();
                return if ended { Ok(program) } else { Err(scanner.expected("nothing after `main`")) };
            }
            if functions.insert(name, program).is_some() {
                return Err(start.error(format_args!("`{name}` is defined twice")));
            }
        }
    }
}

type Functions<'a> = HashMap<&'a str, Program>;

/// A function, from its parameters on.
fn function<'a>(scanner: &mut Scanner<'a>, functions: &Functions<'a>, depth: usize) -> Parsed<Program> {
    let start = *scanner;
    if depth > Program::MAX_DEPTH {
        return Err(start.error(format_args!("programs nest deeper than the limit of {}", Program::MAX_DEPTH)));
    }
    let mut body = Body { builder: Builder::new(), vars: HashMap::new(), functions, depth };
    for parameter in scanner.list("()", Declaration::parse)? {
        let var = body.builder.input(parameter.ty.clone());
        body.define(&parameter, var)?;
    }
    scanner.expect("{")?;
    while sees_colon_after_word(*scanner) || !scanner.eat("return") {
        body.equation(scanner)?;
    }
    let outputs = body.operands(scanner)?;
    scanner.expect("}")?;
    let program = body.builder.finish(&outputs);
    program.check_limits().map_err(|message| start.error(message))?;
    Ok(program)
}

struct Body<'a, 'f> {
    builder: Builder,
    vars: HashMap<&'a str, Var>,
    functions: &'f Functions<'a>,
    depth: usize,
}

impl<'a> Body<'a, '_> {
    fn equation(&mut self, scanner: &mut Scanner<'a>) -> Parsed<()> {
        let mut declared = Vec::new();
        if sees_colon_after_word(*scanner) {
            declared.push(Declaration::parse(scanner)?);
            while scanner.eat(",") {
                declared.push(Declaration::parse(scanner)?);
            }
            scanner.expect("=")?;
        }
        let types: Vec<_> = declared.iter().map(|declaration| declaration.ty.clone()).collect();

        let start = *scanner;
        let name = scanner.word("a primitive or `return`")?;
        let error = |message| start.error(format_args!("{name}: {message}"));
        let (primitive, operands) = if let ("constant", [ty]) = (name, &types[..]) {
            (Primitive::Constant(elements(scanner, ty)?), vec![])
        } else {
            let (parameters, operands) = (Read::parse(scanner)?, self.operands(scanner)?);
            (parameters.primitive(name, self.programs(scanner)?, &types).map_err(error)?, operands)
        };
        let results = self.builder.push(primitive, &operands, start.source()).map_err(|rule| error(rule.message))?;
        if results.len() != declared.len() {
            return Err(error(format!("its results number {}, not {}", results.len(), declared.len())));
        }
        declared.iter().zip(results).try_for_each(|(declaration, var)| self.define(declaration, var))
    }

    fn define(&mut self, Declaration { start, name, ty }: &Declaration<'a>, var: Var) -> Parsed<()> {
        if !self.builder[var].matches(ty) {
            return Err(start.error(format_args!("`{name}` is declared as {ty}, but is {}", self.builder[var])));
        }
        self.vars.insert(name, var).map_or(Ok(()), |_| Err(start.error(format_args!("`{name}` is defined twice"))))
    }

    /// Operands between commas. The first is on the current line, if there are any.
    fn operands(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Vec<Var>> {
        if scanner.at_line_start() || ["fn", "@", "}"].iter().any(|token| scanner.sees(token)) {
            return Ok(vec![]);
        }
        let mut operands = vec![self.operand(scanner)?];
        while scanner.eat(",") {
            operands.push(self.operand(scanner)?);
        }
        Ok(operands)
    }

    /// A variable, or a constant such as `2.0:f32`.
    fn operand(&mut self, scanner: &mut Scanner<'a>) -> Parsed<Var> {
        let mut start = *scanner;
        let word =
            if scanner.sees("(") { scanner.list("()", |s| Ok(s.number())).map(|_| "")? } else { scanner.number() };
        if !scanner.eat(":") {
            let unknown =
                || start.expected("a variable defined above in this function, or a constant such as `2.0:f32`");
            return self.vars.get(word).copied().ok_or_else(unknown);
        }
        let (ty, mut bytes) = (element_type(scanner)?, Vec::new());
        start.element(ty.dtype, &mut bytes)?;
        let constant = Primitive::Constant(Literal::from_bytes(ty, &bytes));
        Ok(self.builder.push(constant, &[], None).map_err(|rule| start.error(rule))?[0])
    }

    /// The nested programs of an equation, each written out or named.
    fn programs(&self, scanner: &mut Scanner<'a>) -> Parsed<Vec<Program>> {
        let mut programs = Vec::new();
        loop {
            if scanner.eat("fn") {
                programs.push(function(scanner, self.functions, self.depth + 1)?);
            } else if scanner.eat("@") {
                let start = *scanner;
                let program = self.functions.get(scanner.word("the name of a function")?);
                programs.push(program.ok_or_else(|| start.expected("a function that is defined above"))?.clone());
            } else {
                return Ok(programs);
            }
        }
    }
}

/// A variable's name and type, such as `a: f32[3]`.
struct Declaration<'a> {
    start: Scanner<'a>,
    name: &'a str,
    ty: Type,
}

impl<'a> Declaration<'a> {
    fn parse(scanner: &mut Scanner<'a>) -> Parsed<Declaration<'a>> {
        let start = *scanner;
        let name = scanner.word("the name of a variable")?;
        scanner.expect(":")?;
        let ty = element_type(scanner)?.with_shape(&scanner.list("[]", Scanner::integer)?);
        ty.check_limits().map_err(|message| start.error(message))?;
        Ok(Declaration { start, name, ty })
    }
}

fn sees_colon_after_word(mut ahead: Scanner<'_>) -> bool {
    !ahead.number().is_empty() && ahead.sees(":")
}

/// An element type, perhaps weak, as a type of rank 0.
fn element_type(scanner: &mut Scanner<'_>) -> Parsed<Type> {
    let weak = scanner.eat("~");
    let dtype = DType::ALL.iter().find(|dtype| scanner.eat(dtype.name()));
    Ok(Type { weak, ..Type::new(*dtype.ok_or_else(|| scanner.expected("an element type such as `f32`"))?, &[]) })
}

fn elements(scanner: &mut Scanner<'_>, ty: &Type) -> Parsed<Literal> {
    let (start, mut bytes) = (*scanner, Vec::new());
    let count = scanner.list("[]", |scanner| scanner.element(ty.dtype, &mut bytes))?.len();
    if count != ty.size() {
        return Err(start.error(format_args!("{ty} has {} elements, but {count} are given", ty.size())));
    }
    Ok(Literal::from_bytes(ty.clone(), &bytes))
}
