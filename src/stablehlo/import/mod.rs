//! From StableHLO to a program. Calls are inlined, and each operation is written with primitives by its family's rule.

mod accumulation;
mod checks;
mod custom_calls;
mod eigenvalues;
mod elementwise;
mod folds;
mod indexing;
mod linalg;
mod loops;
mod movement;
mod products;
mod qr;
mod reductions;
mod regions;
mod sort;
mod sparse;
mod special;
mod windows;

use std::cell::Cell;

use rustc_hash::FxHashMap;
use tracelift_ir::text::{ParseError, Parsed, Scanner};
use tracelift_ir::{Block, CallKind, DType, Draft, Opaque, Primitive, Program, Type, Value};

use super::syntax::{self, Attribute, Attributes, Operation, Region, Use};
use super::{composite, shortcuts, status};
use crate::formulas::step::{Step, ensure};
use checks::Defaults;

pub(super) fn import(text: &str) -> Parsed<Program> {
    let top = syntax::parse(text)?;
    let in_modules = top.iter().filter(|op| op.name == "builtin.module").flat_map(|op| &op.regions);
    let mut functions = FxHashMap::default();
    for op in top.iter().chain(in_modules.flat_map(|region| &region.operations)).filter(|op| op.name == "func.func") {
        let name = op.attributes.word("sym_name").map_err(|message| failure(op, message))?;
        if op.regions.len() != 1 || functions.insert(name, op).is_some() {
            return Err(failure(op, format!("`@{name}` must have exactly one body")));
        }
    }
    let main = functions.get("main").or(functions.values().next().filter(|_| functions.len() == 1)).copied();
    let main = main.ok_or_else(|| Scanner::new(text, &["//"]).error("there is no function `@main`"))?;

    let draft = shortcuts::draft();
    let importer = Importer { draft: &draft, functions, loops: Cell::new(0), has_called_eigh: Cell::new(false) };
    importer.measure(main, 0, &mut FxHashMap::default())?;
    let program = importer.narrowed(importer.main(main)?).finish();
    program.and_then(|program| program.check_limits().map(|()| program)).map_err(|message| failure(main, message))
}

fn failure(op: &Operation<'_>, message: String) -> ParseError {
    op.at.error(format_args!("`{}`: {message}", op.name))
}

struct Importer<'a> {
    draft: &'a Draft,
    functions: FxHashMap<&'a str, &'a Operation<'a>>,
    /// The number of loops around the operation at hand.
    loops: Cell<usize>,
    /// Whether `syevd` or `heevd` has been met. Our own exports ask for vectors only where the program did.
    has_called_eigh: Cell<bool>,
}

/// The values that the names of a region stand for.
struct Scope<'a, 'outer> {
    values: FxHashMap<&'a str, Vec<Value<'a>>>,
    outer: Option<&'outer Scope<'a, 'outer>>,
}

impl<'a> Scope<'a, '_> {
    fn get(&self, value: Use<'_>) -> Step<Value<'a>> {
        let found =
            std::iter::successors(Some(self), |scope| scope.outer).find_map(|scope| scope.values.get(value.name));
        found.and_then(|values| values.get(value.result).copied()).ok_or_else(|| match value.result {
            0 => format!("`%{}` is not defined", value.name),
            result => format!("`%{}#{result}` is not defined", value.name),
        })
    }
}

impl<'a> Importer<'a> {
    /// The function that an operation calls, if it calls one.
    fn callee(&self, op: &Operation<'a>) -> Parsed<Option<&'a Operation<'a>>> {
        let name = match (op.name, op.attributes.get("called_computations")) {
            ("func.call", _) => op.attributes.word("callee"),
            ("stablehlo.composite", _) => op.attributes.word("decomposition"),
            (_, Some(Attribute::List(names))) if let [Attribute::Word(name)] = names[..] => Ok(name),
            _ => return Ok(None),
        };
        let function =
            name.and_then(|name| self.functions.get(name).ok_or_else(|| format!("`@{name}` is not defined")));
        function.map(|function| Some(*function)).map_err(|message| failure(op, message))
    }

    /// The size and the depth that `op` has once its calls are inlined. This refuses recursion and
    /// absurd sizes in time linear in the text, before anything is built.
    fn measure(
        &self,
        op: &Operation<'a>,
        depth: usize,
        functions: &mut FxHashMap<*const Operation<'a>, (usize, usize)>,
    ) -> Parsed<(usize, usize)> {
        let too_deep =
            || failure(op, format!("calls and regions nest deeper than {}. Is it recursive?", Program::MAX_DEPTH));
        if depth > Program::MAX_DEPTH {
            return Err(too_deep());
        }
        let (mut length, mut height) = (1 + op.operands.len() + op.result_types.len() + op.attributes.0.len(), 0);
        if let Some(callee) = self.callee(op)? {
            let known = functions.get(&(callee as *const _)).copied();
            let measured = known.map_or_else(|| self.measure(callee, depth, functions), Ok)?;
            functions.insert(callee, measured);
            (length, height) = (length + measured.0, measured.1);
        }
        for inner in op.regions.iter().flat_map(|region| &region.operations) {
            let (inner_length, inner_height) = self.measure(inner, depth + 1, functions)?;
            (length, height) = (length + inner_length, height.max(inner_height + 1));
            if length > Program::MAX_EQUATIONS {
                return Err(failure(
                    op,
                    format!("with its calls inlined, it has over {} operations and operands", Program::MAX_EQUATIONS),
                ));
            }
        }
        if depth + height > Program::MAX_DEPTH { Err(too_deep()) } else { Ok((length, height)) }
    }

    /// The function that a text exports. If we wrote it, its status becomes checks again.
    fn main(&self, op: &Operation<'a>) -> Parsed<Block<'a>> {
        let region = &op.regions[0];
        self.draft.block(region.parameters.iter().map(|(_, ty)| ty.clone()).collect(), |parameters| {
            let mut results = self.region(op, region, parameters, None)?;
            if let Some(table) = op.attributes.get(status::ATTRIBUTE) {
                status::restore(table, results.pop()).map_err(|message| failure(op, message))?;
            }
            Ok(results)
        })
    }

    fn block(&self, op: &Operation<'a>, region: &Region<'a>, outer: Option<&Scope<'a, '_>>) -> Parsed<Block<'a>> {
        let types = region.parameters.iter().map(|(_, ty)| ty.clone()).collect();
        self.draft
            .block(types, |parameters| self.region(op, region, parameters, outer))
            .map(|block| self.narrowed(block))
    }

    /// A finished block, without the eigenvectors that LAPACK is asked for and nothing reads.
    fn narrowed(&self, block: Block<'a>) -> Block<'a> {
        if self.has_called_eigh.get() { eigenvalues::without_unread_vectors(block) } else { block }
    }

    /// What a region of `owner` returns for these arguments.
    fn region(
        &self,
        owner: &Operation<'a>,
        region: &Region<'a>,
        arguments: &[Value<'a>],
        outer: Option<&Scope<'a, '_>>,
    ) -> Parsed<Vec<Value<'a>>> {
        let (names, types): (Vec<_>, Vec<_>) = region.parameters.iter().cloned().unzip();
        self.expect_types("arguments", arguments, &types).map_err(|message| failure(owner, message))?;
        let mut scope = Scope { values: names.into_iter().zip(arguments.iter().map(|&x| vec![x])).collect(), outer };
        let mut reflections = qr::Reflections::default();
        for op in &region.operations {
            let operands = op.operands.iter().map(|&value| scope.get(value)).collect::<Step<Vec<_>>>();
            let operands = operands.map_err(|message| failure(op, message))?;
            if matches!(op.name, "func.return" | "stablehlo.return") {
                return Ok(reflections.recover(operands));
            }
            self.draft.set_source(op.at.source());
            let results = self.operation(op, &operands, &scope)?;
            self.draft.set_source(owner.at.source());
            self.expect_types("results", &results, &op.result_types).map_err(|message| failure(op, message))?;
            reflections.note(op, &operands, &results);
            if op.name == "stablehlo.custom_call"
                && op.attributes.word("call_target_name").is_ok_and(|name| name.ends_with("evd_ffi"))
            {
                self.has_called_eigh.set(true);
            }
            let mut results = results.into_iter();
            for &(name, count) in &op.results {
                if scope.values.insert(name, results.by_ref().take(count).collect()).is_some() {
                    return Err(failure(op, format!("`%{name}` is defined twice")));
                }
            }
        }
        Err(failure(owner, "a region of it does not end with a return".into()))
    }

    fn expect_types(&self, role: &str, values: &[Value<'a>], declared: &[Type]) -> Step<()> {
        let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        let found = Value::types(values);
        ensure!(found == declared, "its {role} are ({}), but the text declares ({})", list(&found), list(declared));
        Ok(())
    }

    fn operation(&self, op: &Operation<'a>, operands: &[Value<'a>], scope: &Scope<'a, '_>) -> Parsed<Vec<Value<'a>>> {
        let blocks = match (op.name, self.callee(op)?, &op.regions[..]) {
            ("stablehlo.composite", Some(callee), _)
                if let Ok(name @ (composite::PRIMITIVE | composite::CUSTOM)) = op.attributes.word("name") =>
            {
                let body = self.block(op, &callee.regions[0], None)?;
                return self.own_composite(name, op, body, operands).map_err(|message| failure(op, message));
            }
            // An exported module spells this one out as a sort, whose keys would take a pass of their own.
            ("stablehlo.composite", ..) if op.attributes.word("name") == Ok("chlo.top_k") => {
                let rule = Rule {
                    draft: self.draft,
                    attributes: &op.attributes,
                    operands,
                    blocks: Vec::new(),
                    results: &op.result_types,
                };
                return self.draft.attempt(|| rule.run("chlo.top_k")).map_err(|message| failure(op, message));
            }
            ("func.call" | "stablehlo.composite", Some(callee), _) => {
                return self.region(op, &callee.regions[0], operands, None);
            }
            ("stablehlo.while", _, [condition, body]) => {
                self.loops.update(|loops| loops + 1);
                let results = self.while_loop(op, [condition, body], operands, scope);
                self.loops.update(|loops| loops - 1);
                return results;
            }
            ("stablehlo.add", ..)
                if let (1.., &[x, y]) = (self.loops.get(), operands)
                    && let Ok(Some(sum)) = self.draft.attempt(|| Ok(accumulation::add_in_place(x, y))) =>
            {
                return Ok(vec![sum]);
            }
            (_, Some(callee), _) => vec![self.block(op, &callee.regions[0], None)?],
            (_, None, regions) => {
                regions.iter().map(|region| self.block(op, region, Some(scope))).collect::<Parsed<_>>()?
            }
        };
        let rule = Rule { draft: self.draft, attributes: &op.attributes, operands, blocks, results: &op.result_types };
        self.draft.attempt(|| rule.run(op.name)).map_err(|message| failure(op, message))
    }

    /// The primitive that the exporter wrote as a composite, or else a call of its body that has lost its rule.
    fn own_composite(
        &self,
        name: &str,
        op: &Operation<'a>,
        body: Block<'a>,
        operands: &[Value<'a>],
    ) -> Step<Vec<Value<'a>>> {
        let rule = if name == composite::PRIMITIVE {
            let types = Value::types(operands);
            let primitive = composite::primitive(op.attributes.word("program")?, &types.iter().collect::<Vec<_>>())?;
            if cfg!(feature = "linalg") || !matches!(primitive, Primitive::Linalg(_)) {
                return self.draft.apply_many(primitive, operands);
            }
            primitive.name()
        } else {
            op.attributes.word("rule")?
        };
        let (mut bodies, captured) = self.draft.close(&[body])?;
        let kind = CallKind::Custom(Opaque { name: rule.into(), value: None });
        self.draft.apply_many(Primitive::Call { body: bodies.remove(0), kind }, &[&captured, operands].concat())
    }

    /// What the body hands on unchanged is read from outside instead, and both regions share their parameters.
    fn while_loop(
        &self,
        op: &Operation<'a>,
        [condition, body]: [&Region<'a>; 2],
        operands: &[Value<'a>],
        scope: &Scope<'a, '_>,
    ) -> Parsed<Vec<Value<'a>>> {
        let returned = body.operations.last().map_or(&[][..], |end| &end.operands);
        if [returned.len(), body.parameters.len()] != [operands.len(); 2] {
            return Err(failure(op, "its body must take and return a value for each operand".into()));
        }
        let changes = |&at: &usize| returned[at] != Use { name: body.parameters[at].0, result: 0 };
        let changing: Vec<_> = (0..operands.len()).filter(changes).collect();
        let carried =
            |values: &[Value<'a>]| changing.iter().filter_map(|&at| values.get(at).copied()).collect::<Vec<_>>();
        let with_carry = |carry: &[Value<'a>]| {
            let mut values = operands.to_vec();
            changing.iter().zip(carry).for_each(|(&at, &value)| values[at] = value);
            values
        };

        let (draft, start) = (self.draft, carried(operands));
        let test =
            draft.block(Value::types(&start), |carry| self.region(op, condition, &with_carry(carry), Some(scope)))?;
        let next = draft.block(vec![], |_| self.region(op, body, &with_carry(&test.parameters), Some(scope)))?;
        let next = self.narrowed(Block { results: carried(&next.results), effects: next.effects, ..test.clone() });
        let checked = self.expect_types("next values", &next.results, &Value::types(&start));
        let end = checked.and_then(|()| draft.attempt(|| loops::recover(test, next, &start)));
        end.map(|end| with_carry(&end)).map_err(|message| failure(op, message))
    }
}

/// One operation with its operands and regions imported.
struct Rule<'r, 'a> {
    draft: &'a Draft,
    attributes: &'r Attributes<'r>,
    operands: &'r [Value<'a>],
    blocks: Vec<Block<'a>>,
    /// The declared types, against which the results are checked afterwards.
    results: &'r [Type],
}

impl<'a> Rule<'_, 'a> {
    fn run(&self, name: &str) -> Step<Vec<Value<'a>>> {
        if name.starts_with("check.") {
            return self.expect(name, &Defaults::OPERATION);
        }
        let name = name.split_once('.').filter(|(dialect, _)| ["stablehlo", "chlo", "sdy", "arith"].contains(dialect));
        let name = name.map_or("", |(_, name)| name);
        let result = match name {
            "optimization_barrier" | "sharding_constraint" | "reshard" => return Ok(self.operands.to_vec()),
            "case" | "if" => return self.branch(name == "if"),
            "custom_call" => return self.custom_call(),
            "reduce" => return self.fold(),
            "reduce_window" => return self.fold_windows(),
            "scatter" => return self.scatter(),
            "sort" => return self.sort(),
            "top_k" => return self.top_k(self.attributes.integer("k")?),
            "select_and_scatter" => self.select_and_scatter(),
            "gather" => self.gather(),
            "dot" | "dot_general" => self.dot(name == "dot"),
            "convolution" => self.convolution(),
            "fft" => self.fft(),
            "cholesky" => self.cholesky(self.attributes.flag("lower")),
            "triangular_solve" => self.triangular_solve(),
            _ => match self.movement(name)? {
                Some(result) => Ok(result),
                None => self.elementwise(name),
            },
        };
        Ok(vec![result?])
    }

    fn exactly<const N: usize>(&self) -> Step<[Value<'a>; N]> {
        self.operands.try_into().map_err(|_| format!("its operands must number {N}, not {}", self.operands.len()))
    }

    fn regions<const N: usize>(&self) -> Step<&[Block<'a>; N]> {
        self.blocks[..].try_into().map_err(|_| format!("its regions must number {N}, not {}", self.blocks.len()))
    }

    fn result(&self) -> Step<&Type> {
        self.results.first().ok_or_else(|| "it needs a result".into())
    }

    fn branch(&self, by_truth: bool) -> Step<Vec<Value<'a>>> {
        let ([index], mark) = (self.exactly()?, self.blocks.first().map_or(0, |block| block.mark));
        let blocks: Vec<_> = self.blocks.iter().map(|block| Block { mark, ..block.clone() }).collect();
        let (branches, captured) = self.draft.close(&blocks)?;
        let index = if by_truth {
            (!index).convert(DType::I32)
        } else {
            // A negative index chooses the last branch here, and the first in the IR.
            index.ge(0).select(index, branches.len() as i64 - 1)
        };
        self.draft.apply_many(Primitive::Cond(branches), &[&[index], &captured[..]].concat())
    }
}
