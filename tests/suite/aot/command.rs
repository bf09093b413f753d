//! `tracelift compile`.

use tracelift::prelude::*;

use super::runner::{Folder, architecture};
use crate::support::floats;

/// The sum of `x * x * n`.
const WEIGHTED: &str = "tracelift 1
fn main(x: f32[2], n: i32[]) {
  negative: bool[] = lt n, 0:i32
  check[message=\"the weight {} is negative\"] negative, n
  weight: f32[] = convert n
  squares: f32[2] = mul x, x
  terms: f32[2] = mul squares, weight
  sum: f32[] = reduce[add, axes=(0)] terms
  return sum
}";

const TRANSFORM: &str = "func.func @main(%x: tensor<8xf32>) -> tensor<5xcomplex<f32>> {\r
  %0 = stablehlo.negate %x : tensor<8xf32>\r
\r
  %1 = stablehlo.fft %0, type = RFFT, length = [8] : (tensor<8xf32>) -> tensor<5xcomplex<f32>>\r
  return %1 : tensor<5xcomplex<f32>>\r
}";

fn compile(folder: &Folder, arguments: &str) -> Result<(), String> {
    let (binary, target) = (env!("CARGO_BIN_EXE_tracelift"), format!("{}-unknown-linux-gnu", architecture()));
    let output = folder.attempt(&format!("{binary} compile {arguments} --target {target}"));
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn it_takes_grad_and_vmap() {
    let folder = Folder::new();
    folder.write("f.tl", WEIGHTED);
    let run = |flags: &str, x: &Array, n: Array, like: &Array| {
        compile(&folder, &format!("f.tl --name f --out new/out {flags}")).unwrap();
        folder.drive("-Inew/out new/out/f.o", &[x, &n], &trace(Array::clone)(like).outputs()).map(|ys| floats(&ys[0]))
    };
    let xs = array([[1.0f32, 2.0], [3.0, 4.0]]);
    let x = xs.at(s![0]);
    assert_eq!(run("--simd 128", &x, array(10).astype(I32), &x.at(s![0])).unwrap(), [50.0]);
    assert_eq!(run("--grad", &x, array(10).astype(I32), &x).unwrap(), [20.0, 40.0]);
    assert_eq!(run("--grad --vmap 2", &xs, array([10i32, 1]), &xs).unwrap(), [20.0, 40.0, 6.0, 8.0]);
    let message = run("--grad --vmap 2", &xs, array([10i32, -1]), &xs).unwrap_err();
    assert_eq!(message, "the weight ? is negative\n  at line 4 of the program's text");
}

#[test]
fn a_failure_names_its_cause_and_writes_nothing() {
    let folder = Folder::new();
    folder.write("f.tl", WEIGHTED);
    folder.write("fft.mlir", TRANSFORM);
    for (arguments, cause) in [
        ("fft.mlir --name f --out out", "error: rfft: an object file cannot hold this"),
        ("fft.mlir --name f --out out --vmap 3", "at line 4 of the program's text"),
        ("fft.mlir --name f --out out --grad", "--grad needs one output, a real scalar"),
        ("f.tl --name f --out out --vmap", "--vmap <SIZE>"),
        ("f.tl --name 2f --out out", "ASCII letter"),
        ("f.tl --name f --out f.tl", "f.tl: cannot make the folder"),
    ] {
        let message = compile(&folder, arguments).unwrap_err();
        assert!(message.contains(cause) && !folder.path().join("out").exists(), "{arguments}: {message}");
    }
}
