tracelift 1
// The types and corners for which exporting takes a way of its own.
fn square(a: f32[3]) {
  b: f32[3] = mul a, a
  return b
}
fn main() {
  x: f32[2,3] = constant[1.5, -2.25, 7.038531e-26, 1e30, -0.0, 4.0]
  row: f32[3] = constant[0.5, nan, -inf]
  z: c64[4] = constant[(1.0, -2.5), (1.0, 3.0), (-1.0, nan), (0.0, 0.0)]
  small: u8[3] = constant[2, 200, 0]
  truths: bool[18] = constant[1, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 1, 1, 0]
  empty: f32[0,3] = constant[]

  halves: f16[20] = iota
  whole: f32[2,3] = trunc x
  third: f32[] = polygamma[order=2] 1.5:f32
  signs: u8[3] = sign small
  sizes: u8[3] = abs small
  shifted: u8[3] = shr small, 3:u8
  length: f16[20] = hypot halves, 0.0:f16
  count: u32[3] = convert small
  hash: u32[3] = threefry[word=1] 0:u32, 4294967295:u32, count, count

  backwards: c64[4] = flip[axes=(0)] z
  larger: c64[4] = max z, (1.0, 0.0):c64
  before: bool[4] = le z, backwards
  nonzero: bool[4] = convert z
  truncated: i8[4] = convert z
  pair: c64[2] = slice[start=(0)] z
  words: u16[2,4] = bitcast pair
  again: c64[2] = bitcast words
  least: c64[] = reduce[min, axes=(0)] pair
  by_parts: c64[4] = sort[axis=0, keys=1, descending] z

  cropped: f32[3,4] = pad[low=(1, -1), interior=(0, 1)] x, 9.0:f32
  near: f32[2,2,2] = window[axis=1, size=2, stride=1, dilation=1] x
  grid: bool[18,1] = reshape truths
  far: bool[2,1,17] = window[axis=0, size=17, stride=1, dilation=1] grid
  block: f32[1,2] = dynamic_slice x, 18446744073709551615:u64, -1:i8
  patched: f32[2,3] = dynamic_update_slice x, block, 0:i32, 5:u8
  picked: f32[3] = gather[axes=(1, 0)] x, small, count
  columns: f32[3,2] = transpose[axes=(1, 0)] x
  written: f32[2,3] = scatter[axes=(1)] x, columns, small
  raised: f32[2,3] = scatter[max, axes=(1)] x, columns, small

  nothing: f32[3] = reduce[max, axes=(0)] empty
  no_terms: f32[3,3] = dot[left=(0), right=(0)] empty, empty
  any_later: bool[18] = cumulative[or, axis=0, reverse] truths
  keys: f32[3], values: u8[3] = sort[axis=0, keys=2] row, small
  signal: f32[3,2] = tanh columns
  bins: c64[2,2] = rfft[axis=0, length=3] signal
  restored: f32[3,2] = irfft[axis=0, length=3] bins
  groups: f32[3,1,2] = reshape signal
  pointwise: f32[3,1,1] = conv groups, groups

  saved: f32[3] = checkpoint row
    @square
  first: f32[3] = cond -1:i32, row
    @square
    fn(a: f32[3]) {
      return a
    }
  doubled: i32[] = while 100:i32, 3:i32
    fn(limit: i32[], n: i32[]) {
      more: bool[] = lt n, limit
      return more
    }
    fn(limit: i32[], n: i32[]) {
      next: i32[] = add n, n
      return next
    }
  total: u8[], partial: u8[3] = scan[length=3, constants=1, carries=1, reverse] 2:u8, 1:u8, small
    fn(factor: u8[], sum: u8[], term: u8[]) {
      scaled: u8[] = mul sum, factor
      next: u8[] = add scaled, term
      return next, sum
    }
  unchanged: f32[3] = scan[length=0, constants=0, carries=1] row, empty
    fn(carry: f32[3], term: f32[3]) {
      return term
    }
  return x, empty, halves, whole, third, signs, sizes, shifted, length, hash, larger, before, nonzero, truncated, words,
    again, least, by_parts, cropped, near, far, block, patched, picked, written, raised, nothing, no_terms, any_later,
    keys, values, bins, restored, pointwise, saved, first, doubled, total, partial, unchanged
}
