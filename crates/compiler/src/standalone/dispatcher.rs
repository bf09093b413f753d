//! What a call does before and after the entry, in place of the runtime.

use super::linker::{Linker, Version};
use super::processor::{self, Mode, has_bits};
use super::{Contents, MOST_COMPARED, OVERLAP, UNSUPPORTED_CPU};
use crate::artifact::{Code, Layout, Symbol};
use crate::backend::Backend;
use crate::error::Error;
use crate::loop_ir::{Access, Binary, Builder, Comparison, Kind, NARROW, Storage, Type, Value};
use crate::machine::Architecture;

/// Adds a function of a table that holds the addresses of the inputs, the outputs and the workspace. It gives the status.
pub(super) fn add(
    linker: &mut Linker,
    backend: &Backend,
    architecture: Architecture,
    versions: &[Version],
    layout: &Layout,
) -> Result<usize, Error> {
    let mut b = Builder::new(NARROW, 1);
    let (table, arrays) = (b.parameter(0), layout.inputs.len() + layout.outputs.len());
    let workspace = load(&mut b, table, arrays);
    let [slack, lines] = [Code::ALIGNMENT as i64 - 1, -(Code::ALIGNMENT as i64)].map(|x| b.index(x));
    let beyond = b.binary(Binary::Add, workspace, slack);
    let arena = b.binary(Binary::And, beyond, lines);
    if arrays <= MOST_COMPARED {
        let sizes = layout.inputs.iter().chain(&layout.outputs).enumerate();
        let mut ranges: Vec<_> = sizes.map(|(position, &bytes)| (load(&mut b, table, position), bytes)).collect();
        ranges.push((arena, Version::most_room(versions)));
        refuse_overlaps(&mut b, &ranges, layout.inputs.len());
    }

    let features = match architecture {
        Architecture::X86 => cached_features(&mut b, linker, backend)?,
        Architecture::Arm => b.index(0),
    };
    let [entry, arena_bytes] = choose(&mut b, versions, features);
    let scratch = b.binary(Binary::Add, arena, arena_bytes);
    let mode = processor::add_mode(linker, architecture);
    let status = in_standard_mode(&mut b, &mode, |b| b.call(entry, &[table, arena, scratch, scratch]));
    b.return_if_nonzero(status);
    linker.add_function("dispatcher", backend, &b.finish())
}

/// Each range is an address and a length. Those after the `inputs` are written.
fn refuse_overlaps(b: &mut Builder, ranges: &[(Value, usize)], inputs: usize) {
    // Two ranges overlap if each ends after the other starts, so that two differences are both negative. The signs of all
    // are gathered in one word.
    let ends: Vec<Value> = (ranges.iter())
        .map(|&(start, bytes)| {
            let bytes = b.index(bytes as i64);
            b.binary(Binary::Add, start, bytes)
        })
        .collect();
    let zero = b.index(0);
    let mut signs = zero;
    for (i, j) in (inputs..ranges.len()).flat_map(|j| (0..j).map(move |i| (i, j))) {
        if ranges[i].1 > 0 && ranges[j].1 > 0 {
            let [x, y] = [(i, j), (j, i)].map(|(own, other)| b.binary(Binary::Sub, ranges[own].0, ends[other]));
            let both = b.binary(Binary::And, x, y);
            signs = b.binary(Binary::Or, signs, both);
        }
    }
    let overlaps = b.compare(Comparison::Lt, signs, zero);
    fail_if(b, overlaps, OVERLAP);
}

/// Threads that find the word unset all write the same bits to it, so they need no lock.
fn cached_features(b: &mut Builder, linker: &mut Linker, backend: &Backend) -> Result<Value, Error> {
    let parts = [linker.add_data("features", Contents::Variable), processor::add_detector(linker, backend)?];
    let [cache, detector] = parts.map(|part| b.address(Symbol::Function(part)));
    let known = load(b, cache, 0);
    b.begin_if(known);
    b.begin_else(&[known]);
    let found = b.call(detector, &[]);
    b.store(word(cache, 0), found);
    Ok(b.end_if(&[found])[0])
}

/// The entry of the last version whose features are there, and the bytes of its arena.
fn choose(b: &mut Builder, versions: &[Version], features: Value) -> [Value; 2] {
    let zero = b.index(0);
    let mut chosen = [zero; 2];
    for version in versions {
        let fits = has_bits(b, features, version.features.bits().into());
        let own = [b.address(Symbol::Function(version.entry)), b.index(version.arena as i64)];
        chosen = [0, 1].map(|position| b.select(fits, own[position], chosen[position]));
    }
    let has_none = b.compare(Comparison::Eq, chosen[0], zero);
    fail_if(b, has_none, UNSUPPORTED_CPU);
    chosen
}

/// Audio code, and libraries built with `-ffast-math`, flush subnormals. The results must not depend on that.
fn in_standard_mode(b: &mut Builder, mode: &Mode, run: impl FnOnce(&mut Builder) -> Value) -> Value {
    let [read, write] = [mode.read, mode.write].map(|part| b.address(Symbol::Function(part)));
    let [controls, standard] = [mode.controls, mode.standard].map(|bits| b.index(bits));
    let outer = b.call(read, &[]);
    let set = b.binary(Binary::And, outer, controls);
    let differs = b.compare(Comparison::Ne, set, standard);
    let switch_to = |b: &mut Builder, bits: Value| {
        b.begin_if(differs);
        b.call(write, &[bits]);
        b.end_if(&[]);
    };
    switch_to(b, standard);
    let result = run(b);
    switch_to(b, outer);
    result
}

fn fail_if(b: &mut Builder, condition: Value, status: i32) {
    b.begin_if(condition);
    let status = b.index(status.into());
    b.return_if_nonzero(status);
    b.end_if(&[]);
}

fn load(b: &mut Builder, words: Value, position: usize) -> Value {
    b.load(word(words, position), Type { kind: Kind::Index, lanes: 1 })
}

fn word(words: Value, position: usize) -> Access {
    Access { base: words, offset: 8 * position as i32, positions: None, mask: None, storage: Storage::Full }
}
