tracelift 1
fn main(a: i32[4,9], b: i32[3]) {
  c: i32[3,4] = gather[axes=(1)] a, b
  d: i32[4,9] = scatter[add, axes=(1)] a, c, b
  e: i32[9,4] = transpose[axes=(1, 0)] d
  f: i32[9] = reduce[max, axes=(1)] e
  g: i32[9] = cumulative[add, axis=0, reverse] f
  return g
}
