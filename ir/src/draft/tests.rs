use std::panic::Location;

use super::Draft;
use crate::dtype::DType::{Bool, F32, I32};
use crate::primitive::Primitive;
use crate::program::Program;
use crate::types::Type;

fn names(program: &Program) -> Vec<&'static str> {
    program.verify().unwrap();
    program.equations().iter().map(|equation| equation.primitive.name()).collect()
}

#[test]
fn a_block_keeps_its_effects_and_what_its_results_need() {
    let (draft, here) = (Draft::new(), crate::Origin::Rust(Location::caller()));
    draft.set_source(Some(here));
    let block = draft.block(vec![Type::new(F32, &[3])], |xs| {
        let _unused = xs[0].sin();
        draft.apply_many(Primitive::Check("it is NaN".into()), &[xs[0].is_nan()])?;
        Ok::<_, String>(vec![xs[0] * 2])
    });
    let program = block.unwrap().finish().unwrap();
    assert_eq!(names(&program), ["ne", "check", "constant", "mul"]);
    assert!(program.equations().iter().all(|equation| equation.source == Some(here)));
}

#[test]
fn a_loop_takes_outer_values_as_operands_but_makes_its_own_constants() {
    let program = Draft::new().program(vec![Type::new(F32, &[]), Type::new(F32, &[4])], |draft, xs| {
        let (outer, one) = (xs[0].exp(), xs[0].like(1));
        draft.scan(false, &[], &xs[1..], |_, row| Ok(vec![row[0] * outer + one]))
    });
    let program = program.unwrap();
    assert_eq!(names(&program), ["exp", "scan"]);
    let Primitive::Scan { body, constants, .. } = &program.equations()[1].primitive else { unreachable!() };
    assert_eq!((names(body), *constants), (vec!["constant", "mul", "add"], 1));
}

#[test]
fn the_first_failure_is_reported_and_then_forgotten() {
    let draft = Draft::new();
    let [x, n] = [F32, I32].map(|dtype| draft.parameter(Type::new(dtype, &[2])));
    let error = draft.attempt(|| {
        let sum = (x + n).take(5, 0).swap_axes(1, 2);
        // An inner attempt does not hide a failure that came before it.
        assert!(draft.attempt(|| Ok(())).is_err() && sum.checked().is_err());
        Err::<(), _>("a later failure".into())
    });
    assert!(error.unwrap_err().starts_with("f32[2] and i32[2] have different element types"));
    assert_eq!(x.lt(0).checked().map(|negative| negative.dtype()), Ok(Bool));
    assert!(draft.attempt(|| Ok(x.lt(0).select(1, 2))).is_err());
}

#[test]
fn only_a_sharing_draft_gives_equal_formulas_one_value() {
    for (draft, shares) in [(Draft::new(), false), (Draft::sharing(|_, _, _| None), true)] {
        let x = draft.parameter(Type::new(F32, &[]));
        let [first, second] = [(); 2].map(|()| (x + 1).sqrt());
        assert_eq!(first == second, shares);
    }
}
