//! A random program as a Rust function over the public API.
//!
//! Nothing is generated beforehand. Each step rolls its own dice, looks only at the types of the values in scope, and
//! forces them into the form that it needs. So a seed gives the same function eagerly and under any transform, and any
//! step can be left out, which is how a failure is shrunk.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tracelift::prelude::*;

use super::data;
use super::dice::Dice;

/// Makes new values from one in scope.
pub type Step = fn(&Scope, &Array) -> Vec<Array>;

/// A kind of program.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub steps: &'static [Step],
    /// Steps that hold blocks of steps. They are left out at the greatest depth.
    pub nesting: &'static [Step],
    pub depth: usize,
    /// The most steps in the outermost block.
    pub length: usize,
    /// Choices for the most elements that a value may have.
    pub limits: &'static [usize],
    /// Whether all values are `f64` and of moderate size, and the function is smooth almost everywhere.
    pub smooth: bool,
}

/// One program.
pub struct Plan {
    pub recipe: Recipe,
    pub seed: u64,
    /// The steps and outputs that are left out, by their seeds.
    pub omitted: Vec<u64>,
    /// Those that have been met.
    pub met: Mutex<Vec<u64>>,
}

impl Plan {
    pub fn new(recipe: Recipe, seed: u64, omitted: Vec<u64>) -> Plan {
        Plan { recipe, seed, omitted, met: Mutex::default() }
    }

    /// The scope around the program, which holds no values.
    fn outside(&self) -> Scope<'_> {
        let dice = Dice::new(self.seed);
        Scope { plan: self, limit: dice.choose(self.recipe.limits), dice, values: Vec::new(), inherited: 0, depth: 0 }
    }

    pub fn inputs(&self) -> Vec<Array> {
        let scope = self.outside();
        let (dice, limit) = (&scope.dice, scope.limit);
        let main = if limit > 1000 { data::full_shape(dice, limit) } else { data::shape(dice, limit) };
        let shape = |n| if n == 0 || dice.one_in(2) { main.clone() } else { data::shape(dice, limit) };
        (0..dice.between(1, 3)).rev().map(|n| scope.constant(&shape(n), scope.dtype())).collect()
    }

    /// The outputs may repeat or be inputs. Often the first have the types of the inputs, as new state would.
    pub fn outputs(&self, inputs: &[Array]) -> Vec<Array> {
        let scope = self.outside().block(!self.seed, inputs, 1);
        let mut outputs = if scope.dice.one_in(2) { scope.all_like(inputs) } else { Vec::new() };
        outputs.extend(scope.unused().into_iter().filter(|_| !scope.dice.one_in(8)));
        outputs.extend((0..scope.dice.below(3)).map(|_| scope.pick()));
        outputs.retain(|_| self.keeps(scope.dice.bits()));
        outputs
    }

    fn keeps(&self, seed: u64) -> bool {
        let mut met = self.met.lock().unwrap();
        if !met.contains(&seed) {
            met.push(seed);
        }
        !self.omitted.contains(&seed)
    }
}

/// What one step gave.
struct Results {
    arrays: Vec<Array>,
    is_used: AtomicBool,
}

impl Results {
    fn new(arrays: Vec<Array>) -> Arc<Results> {
        Arc::new(Results { arrays, is_used: AtomicBool::new(false) })
    }
}

/// The values that a step can use.
pub struct Scope<'a> {
    plan: &'a Plan,
    pub dice: Dice,
    /// The results of each step so far, those of enclosing blocks first.
    values: Vec<Arc<Results>>,
    /// How many of them belong to enclosing blocks.
    inherited: usize,
    depth: usize,
    /// The most elements that a new value may have.
    pub limit: usize,
}

impl<'a> Scope<'a> {
    /// The scope at the end of a nested block of random steps, which runs for about `repeats` steps or lanes.
    pub fn block(&self, seed: u64, arguments: &[Array], repeats: usize) -> Scope<'a> {
        let (recipe, dice) = (self.plan.recipe, Dice::new(seed));
        let values =
            self.values.iter().cloned().chain(arguments.iter().map(|x| Results::new(vec![x.clone()]))).collect();
        let limit = (self.limit / repeats.max(1)).max(4);
        let (inherited, depth) = (self.values.len(), self.depth + 1);
        let mut scope = Scope { plan: self.plan, dice: Dice::new(0), values, inherited, depth, limit };
        let nesting = if self.depth < recipe.depth { recipe.nesting } else { &[] };
        for _ in 0..dice.between(1, if self.depth == 0 { recipe.length } else { 4 }) {
            let seed = dice.bits();
            scope.dice = Dice::new(seed);
            let (x, nests) = (scope.pick(), scope.dice.one_in(2 + self.depth) && !nesting.is_empty());
            let step = scope.dice.choose(if nests { nesting } else { recipe.steps });
            let results = if self.plan.keeps(seed) { step(&scope, &x) } else { vec![x] };
            scope.values.push(Results::new(results));
        }
        Scope { dice, ..scope }
    }

    pub fn is_smooth(&self) -> bool {
        self.plan.recipe.smooth
    }

    pub fn dtype(&self) -> DType {
        if self.is_smooth() { F64 } else { data::dtype(&self.dice) }
    }

    pub fn constant(&self, shape: &[usize], dtype: DType) -> Array {
        data::elements(&self.dice, shape, dtype, !self.is_smooth())
    }

    /// A length for a new axis beside `others` elements.
    pub fn length(&self, others: usize) -> usize {
        data::length(&self.dice, (self.limit / others.max(1)).max(1))
    }

    /// A value in scope, most often a recent one, cut down to the limit.
    pub fn pick(&self) -> Array {
        let age = (0..).take_while(|_| self.dice.below(5) < 2).count() % self.values.len();
        let results = &self.values[self.values.len() - 1 - age];
        results.is_used.store(true, Ordering::Relaxed);
        let mut x = self.dice.choose(&results.arrays);
        while x.ndim() > 4 {
            x = x.flatten(0, 1);
        }
        let mut shape = x.shape().to_vec();
        while shape.iter().map(|&size| size.max(1)).product::<usize>() > self.limit {
            *shape.iter_mut().max().unwrap() /= 2;
        }
        self.fit(&x, &shape)
    }

    /// What no step has picked, and would be dead code. Enclosing blocks are left out, or a body would differ when it
    /// is traced again.
    pub fn unused(&self) -> Vec<Array> {
        let unused = self.values[self.inherited..].iter().filter(|results| !results.is_used.load(Ordering::Relaxed));
        unused.flat_map(|results| results.arrays.clone()).collect()
    }

    /// A value of this shape and type, which is strong.
    pub fn like(&self, shape: &[usize], dtype: DType) -> Array {
        let newest_first = self.values.iter().rev().flat_map(|results| &results.arrays);
        let fitting: Vec<&Array> = newest_first.filter(|x| x.shape() == shape).take(3).collect();
        let x = match self.dice.below(8) {
            0 => self.constant(shape, dtype),
            1..6 if !fitting.is_empty() => self.dice.choose(&fitting).clone(),
            _ => self.fit(&self.pick(), shape),
        };
        cast(&x, dtype)
    }

    pub fn all_like(&self, models: &[Array]) -> Vec<Array> {
        models.iter().map(|x| self.like(x.shape(), x.dtype())).collect()
    }

    /// Something of this shape that is made of `x`.
    pub fn fit(&self, x: &Array, shape: &[usize]) -> Array {
        let size = shape.iter().product();
        let stretches = |(&from, &to): (&usize, &usize)| from == to || from == 1;
        match x.size() {
            _ if x.shape() == shape => x.clone(),
            _ if x.ndim() <= shape.len() && x.shape().iter().rev().zip(shape.iter().rev()).all(stretches) => {
                x.broadcast_to(shape)
            }
            0 => self.constant(shape, x.dtype()),
            own if own >= size => x.ravel().slice_axis(0..size, 0).reshape(shape),
            own => x.ravel().tile(size.div_ceil(own)).slice_axis(0..size, 0).reshape(shape),
        }
    }

    /// `x` with at least one axis, and one of its axes.
    pub fn with_axis(&self, x: &Array) -> (Array, usize) {
        if x.ndim() == 0 { (self.fit(x, &[self.length(1)]), 0) } else { (x.clone(), self.dice.below(x.ndim())) }
    }

    pub fn to_float(&self, x: &Array) -> Array {
        match x.dtype() {
            dtype if dtype.is_inexact() => x.real(),
            _ => x.astype(self.dice.choose(&[F32, F64])),
        }
    }

    /// Positions below `count`, or with `strays` also a few on either side, that come of values in scope.
    pub fn indices(&self, shape: &[usize], count: usize, strays: bool) -> Array {
        let dtype = self.dice.choose(&[I32, I64]);
        let spread = (self.like(shape, F64) * (1.7 * count as f64) + 0.37).astype(dtype);
        if strays { spread % (count + 4) - 2 } else { spread % count }
    }

    /// Truth values that come of values in scope. The threshold is one that no formula hits exactly.
    pub fn mask(&self, shape: &[usize]) -> Array {
        self.like(shape, if self.is_smooth() { F64 } else { F32 }).greater(0.137)
    }
}

pub fn cast(x: &Array, dtype: DType) -> Array {
    if x.dtype().is_complex() && !dtype.is_complex() { x.real() } else { x.clone() }.astype(dtype)
}

/// `x` in a type that has arithmetic and an order.
pub fn to_real(x: &Array) -> Array {
    if x.dtype() == Bool { x.astype(I32) } else { x.real() }
}

/// `shape` with another size on one axis.
pub fn resized(shape: &[usize], axis: usize, size: usize) -> Vec<usize> {
    [&shape[..axis], &[size], &shape[axis + 1..]].concat()
}
