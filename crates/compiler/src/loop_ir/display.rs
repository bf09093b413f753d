//! The text of a function, for dumps and error messages. Constants are written where they are used.

use std::fmt::{self, Display, Formatter};

use super::{Access, Carry, Function, Kind, Op, Scope, Statement, Storage, Type, Value};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => write!(f, "{}", word(self.kind)),
            lanes => write!(f, "{}x{lanes}", word(self.kind)),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "({}) at {} bits {{", join(&self.parameters, Value::to_string), self.width)?;
        self.write_scope(f, &self.body, 1)?;
        writeln!(f, "}}")
    }
}

impl Function {
    fn write_scope(&self, f: &mut Formatter<'_>, scope: &Scope, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for statement in scope {
            match statement {
                Statement::Let(value) => writeln!(f, "{indent}{} = {}", self.typed(*value), self.definition(*value))?,
                Statement::Store(access, value) => {
                    writeln!(f, "{indent}store {} = {}", self.access(access), self.operand(*value))?
                }
                Statement::For { counter, start, end, step, carries, body } => {
                    let (start, end) = (self.operand(*start), self.operand(*end));
                    writeln!(f, "{indent}for {counter} in {start}..{end} by {step}{} {{", self.carries(carries))?;
                    self.write_scope(f, body, depth + 1)?;
                    self.write_results(f, &indent, "next", carries.iter().map(|carry| carry.next))?;
                    writeln!(f, "{indent}}}")?;
                }
                Statement::While { carries, head, condition, body } => {
                    writeln!(f, "{indent}loop{} {{", self.carries(carries))?;
                    self.write_scope(f, head, depth + 1)?;
                    writeln!(f, "{indent}}} while {} {{", self.operand(*condition))?;
                    self.write_scope(f, body, depth + 1)?;
                    self.write_results(f, &indent, "next", carries.iter().map(|carry| carry.next))?;
                    writeln!(f, "{indent}}}")?;
                }
                Statement::If { condition, then, otherwise, merges } => {
                    let results = join(merges, |merge| self.typed(merge.value));
                    let equals = if merges.is_empty() { "" } else { " = " };
                    writeln!(f, "{indent}{results}{equals}if {} {{", self.operand(*condition))?;
                    self.write_scope(f, then, depth + 1)?;
                    self.write_results(f, &indent, "yield", merges.iter().map(|merge| merge.then))?;
                    if !(otherwise.is_empty() && merges.is_empty()) {
                        writeln!(f, "{indent}}} else {{")?;
                        self.write_scope(f, otherwise, depth + 1)?;
                        self.write_results(f, &indent, "yield", merges.iter().map(|merge| merge.otherwise))?;
                    }
                    writeln!(f, "{indent}}}")?;
                }
                Statement::Prefetch(base, offset) => {
                    writeln!(f, "{indent}prefetch [{} + {offset}]", self.operand(*base))?
                }
                Statement::ReturnIfNonzero(value) => writeln!(f, "{indent}return {} if nonzero", self.operand(*value))?,
            }
        }
        Ok(())
    }

    fn write_results(
        &self,
        f: &mut Formatter<'_>,
        indent: &str,
        keyword: &str,
        values: impl Iterator<Item = Value>,
    ) -> fmt::Result {
        let values = join(values, |value| self.operand(value));
        if values.is_empty() { Ok(()) } else { writeln!(f, "{indent}  {keyword} {values}") }
    }

    fn carries(&self, carries: &[Carry]) -> String {
        let list = join(carries, |carry| format!("{} = {}", self.typed(carry.value), self.operand(carry.initial)));
        if carries.is_empty() { list } else { format!(" with {list}") }
    }

    fn typed(&self, value: Value) -> String {
        format!("{value}: {}", self.ty(value))
    }

    fn definition(&self, value: Value) -> String {
        let op = self.op(value);
        let mut operands = Vec::new();
        op.visit_operands(|operand| operands.push(self.operand(operand)));
        let name = match op {
            Op::Unary(op, _) => word(op),
            Op::Binary(op, ..) => word(op),
            Op::Compare(op, ..) => word(op),
            Op::MulAdd(..) => "mul_add".into(),
            Op::Select(..) => "select".into(),
            Op::Convert(_) => "convert".into(),
            Op::Bitcast(_) => "bitcast".into(),
            Op::Splat(_) => "splat".into(),
            Op::Any(_) => "any".into(),
            Op::Extract(_, lane) => return format!("{}[{lane}]", operands[0]),
            Op::Shuffle(.., pattern) => return format!("shuffle {}, {pattern:?}", operands.join(", ")),
            Op::Bytes(_, pattern) => {
                let pick = |pick: &Option<u8>| pick.map_or("_".into(), |byte| byte.to_string());
                return format!("bytes {}, [{}]", operands[0], pattern.iter().map(pick).collect::<Vec<_>>().join(", "));
            }
            Op::Load(access) => return format!("load {}", self.access(access)),
            Op::Call(..) => return format!("call {}({})", operands[0], operands[1..].join(", ")),
            Op::Parameter | Op::Constant(_) | Op::Lanes(_) | Op::Address(_) => {
                return self.operand(value);
            }
        };
        format!("{name} {}", operands.join(", "))
    }

    fn operand(&self, value: Value) -> String {
        let kind = self.ty(value).kind;
        match self.op(value) {
            Op::Constant(bits) => lane(kind, *bits),
            Op::Lanes(lanes) => format!("[{}]", join(lanes, |&bits| lane(kind, bits))),
            Op::Address(symbol) => symbol.to_string(),
            _ => value.to_string(),
        }
    }

    fn access(&self, access: &Access) -> String {
        let storage = if access.storage == Storage::Full { String::new() } else { word(access.storage) };
        let offset = match access.offset {
            0 => String::new(),
            offset => format!(" {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
        };
        let clause = |keyword, value: Option<Value>| {
            value.map(|value| format!(" {keyword} {}", self.operand(value))).unwrap_or_default()
        };
        let (positions, mask) = (clause("at", access.positions), clause("where", access.mask));
        format!("{storage}[{}{offset}]{positions}{mask}", self.operand(access.base))
    }
}

fn lane(kind: Kind, bits: u64) -> String {
    match kind {
        Kind::I32 => (bits as i32).to_string(),
        Kind::Index | Kind::I64 => (bits as i64).to_string(),
        Kind::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Kind::F64 => format!("{:?}", f64::from_bits(bits)),
        Kind::Mask32 | Kind::Mask64 => (bits != 0).to_string(),
    }
}

/// A variant's name in snake case.
fn word(variant: impl fmt::Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !word.is_empty() {
            word.push('_');
        }
        word.push(letter.to_ascii_lowercase());
    }
    word
}

fn join<T>(items: impl IntoIterator<Item = T>, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(", ")
}
