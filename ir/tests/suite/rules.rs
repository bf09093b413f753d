use crate::parse;

const PARAMETERS: &str = "x: f32[2,3], v: f32[3], i: i32[2], p: bool[], empty: f32[0], weak: ~f32[]";

#[test]
fn misfits_are_refused_with_their_types() {
    for (equation, message) in [
        ("f32[2,3] = add x, v", "f32[2,3] and f32[3] have different ranks"),
        ("f32[3] = add v, empty", "the sizes 3 and 0 differ"),
        ("f32[3] = add v, 1:i32", "f32[3] and i32[] have different element types"),
        ("i32[2] = sin i", "needs floats or complex numbers, but got i32[2]"),
        ("f32[3] = neg v, v", "takes 1 operand, but got 2"),
        ("f32[3] = select v, v, v", "the condition is f32[3]"),
        ("f64[2] = bitcast x", "its last axis must have size 2"),
        ("f32[5] = reshape x", "which has 6 elements"),
        ("f32[2,2] = transpose[axes=(0, 0)] x", "named twice"),
        ("f32[3,2] = broadcast[axes=(1, 0)] x", "do not ascend"),
        ("f32[2] = slice[start=(1), step=(2)] v", "do not fit axis 0 of f32[3]"),
        ("f32[0] = slice[step=(0)] v", "must be at least 1"),
        ("f32[0] = pad[low=(-4)] v, weak", "crops more than there is"),
        ("f32[2] = concatenate[axis=0] x, v", "cannot join f32[2,3] and f32[3]"),
        ("f32[4] = dynamic_slice v, 0:i32", "does not fit in f32[3]"),
        ("f32[2] = gather[axes=(0)] empty, i", "which is empty"),
        ("f32[3] = scatter[axes=(0)] v, v, i", "the indices select f32[2]"),
        ("f32[2] = reduce[add, axes=(2)] x", "axis 2 is out of range for f32[2,3]"),
        ("f32[3,2] = dot[left=(0), right=(1)] x, x", "the inner sizes 2 and 3 differ"),
        ("f32[3] = call v fn(a: f32[2]) { return a }", "input 0 of the body is f32[2], but got f32[3]"),
        ("i8[] = cond 0:i32 fn() { return 1:i8 } fn() { return 1:u8 }", "branch 1 gives (u8[])"),
        ("bool[] = while p fn(a: bool[]) { return a } fn(a: bool[]) { return 1:i8 }", "leaves it as i8[]"),
        ("f32[2] = scan[length=2, constants=0, carries=0] v fn(a: f32[]) { return a }", "cannot take 2 steps"),
        ("f32[] = check[message=\"{}\"] p", "shows 1 value, but got 0"),
    ] {
        let error = parse(PARAMETERS, &format!("y: {equation}\nreturn")).unwrap_err();
        assert!(error.message.contains(message), "{equation}: {error}");
    }
}

#[test]
fn sizes_that_would_overflow_are_refused() {
    let huge = i64::MAX;
    for equation in [
        "f32[4294967296,4294967296] = broadcast weak".to_owned(),
        "f32[0,4294967296,4294967296] = reshape empty".to_owned(),
        format!("f32[1] = pad[low=({huge}), high=({huge})] v, weak"),
        format!("f32[1] = pad[interior=({huge})] v, weak"),
        format!("f32[3] = slice[step=({huge})] v"),
        format!("f32[0,1] = window[axis=0, size={huge}, stride=1, dilation=4] v"),
    ] {
        let error = parse(PARAMETERS, &format!("y: {equation}\nreturn")).unwrap_err();
        assert!(error.message.contains("too large"), "{equation}: {error}");
    }
}

#[test]
fn a_result_is_weak_if_all_its_values_are() {
    for (equation, weak) in [
        ("f32[] = add weak, weak", true),
        ("f32[3] = add weak, v", false),
        ("f32[] = select p, weak, weak", true),
        ("bool[] = lt weak, weak", false),
        ("f32[2] = broadcast weak", true),
        ("f32[] = call weak fn(a: f32[]) { return a }", false),
        ("f32[] = cond 0:i32 fn() { return 1:~f32 } fn() { return 1:f32 }", false),
    ] {
        let program = parse(PARAMETERS, &format!("y: {equation}\nreturn y")).unwrap();
        assert_eq!(program[program.outputs()[0]].weak, weak, "{equation}");
    }
}
