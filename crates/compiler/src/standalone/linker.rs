//! Collects the parts of an image, and turns the symbols that they name into references to one another.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Contents, Part, Reference, imports, processor};
use crate::artifact::{Code, Import, Layout, Symbol};
use crate::backend::{self, Addressing, Backend, Object};
use crate::error::Error;
use crate::loop_ir::Function;
use crate::lower::Module;
use crate::machine::{Features, Machine};

/// The farthest that a relative address reaches.
const REACH: usize = i32::MAX as usize;

/// An image in the making. In the code that it holds, `Symbol::Function(i)` names part `i`, even if that is data.
#[derive(Default)]
pub(super) struct Linker {
    parts: Vec<(String, Unlinked)>,
    /// The constants that have each hash. All versions share them.
    constants: FxHashMap<u64, Vec<usize>>,
    /// The largest frame of a stand-in for [`Import::Launch`]. That calls a function which only its own caller names.
    launch_bytes: usize,
}

enum Unlinked {
    Code(Object),
    Data(Contents),
}

/// The program, as it was compiled for one machine.
pub(super) struct Version {
    pub features: Features,
    /// The part that is its entry.
    pub entry: usize,
    /// The bytes of its arena, and of the scratch memory that follows.
    pub arena: usize,
    scratch: usize,
}

impl Version {
    /// The bytes of memory in which any of some versions can run.
    pub fn most_room(versions: &[Version]) -> usize {
        versions.iter().map(|version| version.arena + version.scratch).max().unwrap_or(0)
    }
}

impl Linker {
    pub fn add(&mut self, name: &str, object: Object) -> usize {
        self.push(name, Unlinked::Code(object))
    }

    pub fn add_function(&mut self, name: &str, backend: &Backend, function: &Function) -> Result<usize, Error> {
        backend::verify([(self.parts.len(), function)].into_iter(), self.parts.len())?;
        Ok(self.add(name, backend.translate(function)?))
    }

    pub fn add_data(&mut self, name: &str, contents: Contents) -> usize {
        self.push(name, Unlinked::Data(contents))
    }

    fn push(&mut self, name: &str, part: Unlinked) -> usize {
        self.parts.push((name.to_owned(), part));
        self.parts.len() - 1
    }

    fn add_constant(&mut self, bytes: &[u8]) -> usize {
        let hash = FxBuildHasher.hash_one(bytes);
        let is_equal =
            |&part: &usize| matches!(&self.parts[part].1, Unlinked::Data(Contents::Constant(own)) if own == bytes);
        self.constants.get(&hash).into_iter().flatten().copied().find(is_equal).unwrap_or_else(|| {
            let part = self.add_data(&format!("constant{}", self.parts.len()), Contents::Constant(bytes.to_vec()));
            self.constants.entry(hash).or_default().push(part);
            part
        })
    }

    /// Adds the functions for one machine, with the constants and the imports that they name.
    pub fn add_version(&mut self, machine: &Machine, objects: Vec<Object>, module: &Module) -> Result<Version, Error> {
        let (backend, prefix) = (Backend::new(machine, Addressing::Relative)?, processor::label(machine));
        let mut parts: FxHashMap<Symbol, usize> = FxHashMap::default();
        for &(_, _, symbol) in objects.iter().flat_map(|object| &object.relocations) {
            let part = match symbol {
                Symbol::Function(_) => continue,
                _ if parts.contains_key(&symbol) => continue,
                Symbol::Constant(index) => self.add_constant(module.constants[index].bytes()),
                Symbol::Table(table) => self.add_constant(table),
                Symbol::Import(import) => {
                    let object = imports::stand_in(import, &backend, machine.vector_bits)?;
                    if import == Import::Launch {
                        self.launch_bytes = self.launch_bytes.max(object.frame_bytes);
                    }
                    self.add(&format!("{prefix}_{}", import.name()), object)
                }
            };
            parts.insert(symbol, part);
        }

        let entry = self.parts.len();
        for (number, mut object) in objects.into_iter().enumerate() {
            for (_, _, symbol) in &mut object.relocations {
                let part = if let Symbol::Function(index) = *symbol { entry + index } else { parts[symbol] };
                *symbol = Symbol::Function(part);
            }
            self.add(&if number == 0 { format!("{prefix}_entry") } else { format!("{prefix}_f{number}") }, object);
        }
        let Layout { arena, scratch, .. } = module.layout;
        Ok(Version { features: machine.features, entry, arena, scratch })
    }

    /// The most stack that a call of a function takes, if each function calls all that it names.
    pub fn stack_bytes(&self, function: usize) -> usize {
        fn visit(linker: &Linker, part: usize, known: &mut FxHashMap<usize, usize>) -> usize {
            let Unlinked::Code(object) = &linker.parts[part].1 else { return 0 };
            if let Some(&bytes) = known.get(&part) {
                return bytes;
            }
            let callees = object.relocations.iter().map(|&(_, _, symbol)| visit(linker, part_of(symbol), known));
            let bytes = object.frame_bytes + callees.max().unwrap_or(0);
            known.insert(part, bytes);
            bytes
        }
        visit(self, function, &mut FxHashMap::default()) + self.launch_bytes
    }

    pub fn finish(self) -> Result<Vec<Part>, Error> {
        let start = |(_, part): &(_, Unlinked)| if let Unlinked::Code(object) = part { object.entry } else { 0 };
        let (starts, mut total): (Vec<usize>, _) = (self.parts.iter().map(start).collect(), 0);
        let link = |(name, part)| {
            let contents = match part {
                Unlinked::Data(contents) => contents,
                Unlinked::Code(Object { bytes, relocations, .. }) => {
                    let reference = |(offset, field, symbol)| Reference {
                        offset,
                        field,
                        part: part_of(symbol),
                        addend: starts[part_of(symbol)],
                    };
                    Contents::Code(bytes, relocations.into_iter().map(reference).collect())
                }
            };
            if let Contents::Code(bytes, _) | Contents::Constant(bytes) = &contents {
                total += bytes.len() + Code::ALIGNMENT;
            }
            Part { name, contents }
        };
        let parts = self.parts.into_iter().map(link).collect();
        if total > REACH {
            let message = format!("code and constants of {total} bytes are over 2 GB. Pass large arrays as arguments");
            return Err(Error::Limit(message));
        }
        Ok(parts)
    }
}

fn part_of(symbol: Symbol) -> usize {
    let Symbol::Function(part) = symbol else { unreachable!("{symbol} has been given a part") };
    part
}
