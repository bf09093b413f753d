//! What stands in for the functions that generated code otherwise imports from its host. The *context* that the entry hands
//! to them is the address of the scratch memory.

use crate::artifact::Import;
use crate::backend::{self, Backend, Object};
use crate::error::Error;
use crate::loop_ir::{Access, Binary, Builder, Comparison, Function, Kind, NARROW, Storage, Type, Value};

pub(super) fn stand_in(import: Import, backend: &Backend, vector_bits: usize) -> Result<Object, Error> {
    let function = match import {
        Import::Copy => copy(vector_bits),
        Import::Launch => launch(),
        Import::Routine => failed_check(),
        Import::Math(name @ ("fma" | "fmaf")) => return backend.cranelift.multiply_add(name == "fma"),
        // These are for threads, for state, and for CPUs without SSE4.
        Import::Share | Import::Save | Import::Math(_) => {
            return Err(Error::Failure(format!("code that stands alone cannot call `{}`", import.name())));
        }
    };
    backend::verify([(0, &function)].into_iter(), 0)?;
    backend.translate(&function)
}

/// Runs the tasks in turn.
fn launch() -> Function {
    let mut b = Builder::new(NARROW, 4);
    let [scratch, function, table, tasks] = std::array::from_fn(|position| b.parameter(position));
    let zero = b.index(0);
    let task = b.begin_for(zero, tasks, 1, &[]).0;
    b.call(function, &[table, scratch, task]);
    b.end_for(&[]);
    b.finish()
}

/// The only routines are checks, which are called only once they have failed. The status is the number of one, from 1.
fn failed_check() -> Function {
    let mut b = Builder::new(NARROW, 2);
    let one = b.index(1);
    let status = b.binary(Binary::Add, b.parameter(1), one);
    b.return_if_nonzero(status);
    b.finish()
}

/// Copies forwards in ever smaller units, unless that would write over bytes which are yet to be read.
fn copy(vector_bits: usize) -> Function {
    let mut b = Builder::new(vector_bits, 3);
    let [to, from, bytes] = std::array::from_fn(|position| b.parameter(position));
    let move_at = |b: &mut Builder, offset: Value, lanes: usize, storage: Storage| {
        let [to, from] = [to, from].map(|start| b.binary(Binary::Add, start, offset));
        let access = |base| Access { base, offset: 0, positions: None, mask: None, storage };
        let value = b.load(access(from), Type { kind: Kind::I32, lanes });
        b.store(access(to), value);
    };
    let (zero, one, ahead) = (b.index(0), b.index(1), b.binary(Binary::Sub, to, from));
    let [is_ahead, is_near] = [(zero, ahead), (ahead, bytes)].map(|(x, y)| b.compare(Comparison::Lt, x, y));
    let overtakes = b.binary(Binary::And, is_ahead, is_near);

    b.begin_if(overtakes);
    let (last, count) = (b.binary(Binary::Sub, bytes, one), b.begin_for(zero, bytes, 1, &[]).0);
    let offset = b.binary(Binary::Sub, last, count);
    move_at(&mut b, offset, 1, Storage::U8);
    b.end_for(&[]);

    b.begin_else(&[]);
    let mut start = zero;
    for (lanes, storage) in [(vector_bits / 32, Storage::Full), (1, Storage::Full), (1, Storage::U8)] {
        let unit = (lanes * storage.size(Kind::I32)) as i64;
        let multiples = b.index(-unit);
        let end = b.binary(Binary::And, bytes, multiples);
        let offset = b.begin_for(start, end, unit, &[]).0;
        move_at(&mut b, offset, lanes, storage);
        b.end_for(&[]);
        start = end;
    }
    b.end_if(&[]);
    b.finish()
}
