tracelift 1
fn f0(a: f32[3]) {
  b: f32[3] = mul a, a
  return b
}
fn main(a: f32[2,3], b: i32[2], c: ~f64[], d: u32[4]) {
  e: f32[3] = constant[1.0, -0.0, nan]
  f: f16[10] = constant[0.5, inf, -inf, 0xfe00, 5.9604645e-8, 65504.0, 1.0, 2.0,
    3.0, 4.0]
  g: c64[2] = constant[(1.0, -2.5), (0x7fc00001, 1e-45)]
  h: bool[2] = constant[true, false]
  i: u64[0,2] = constant[]
  j: i64[3] = iota
  k: f32[3] = tanh e
  l: f32[3] = polygamma[order=2] k
  m: ~f64[] = pow c, 0.1:~f64
  n: c64[2] = add g, (0.0, 1.0):c64
  o: bool[3] = lt j, -9223372036854775808:i64
  p: f32[3] = select o, l, 7.038531e-26:f32
  q: ~i64[3] = convert p
  r: u32[4] = threefry[word=1] 0:u32, 4294967295:u32, d, d
  s: u8[4,4] = bitcast r
  t: f32[2,3] = stop_gradient a
  u: f32[3,2] = reshape t
  v: f32[2,3] = transpose[axes=(1, 0)] u
  w: f32[2,4,3] = broadcast[axes=(0, 2)] v
  x: f32[2,2,1] = slice[start=(0, 1, 2), step=(1, 2, 1)] w
  y: f32[2,3] = flip[axes=(1)] a
  z: f32[3,4] = pad[low=(1, -1), interior=(0, 1)] y, 0.0:f32
  aa: f32[4,3] = concatenate[axis=0] a, y
  ab: f32[2,2,2] = window[axis=1, size=2, stride=1, dilation=1] a
  ac: f32[1,2] = dynamic_slice a, 1:i32, 0:u8
  ad: f32[2,3] = dynamic_update_slice a, ac, 0:i32, 1:i32
  ae: f32[2,2] = gather[axes=(1)] ad, b
  af: f32[2,3] = scatter[axes=(1)] a, ae, b
  ag: f32[2,3] = scatter[max, axes=(1)] af, ae, b
  ah: f32[] = reduce[add, axes=(0, 1)] ag
  ai: i32[2] = cumulative[mul, axis=0, reverse] b
  aj: f32[2,4] = dot[left=(1), right=(2), left_batch=(0), right_batch=(0)] a, w
  ak: f32[1,1,2,3] = reshape a
  al: f32[1,1,1,2] = conv[low=(2), high=(3), stride=(2), dilation=(2)] ak, ak
  am: i32[2], an: bool[2] = sort[axis=0, keys=1, descending] ai, h
  ao: c64[2,2] = rfft[axis=1, length=3] a
  ap: f32[2,2] = cholesky ae
  aq: f32[3] = call e
    @f0
  ar: f32[3] = checkpoint aq
    @f0
  as: f32[3] = custom[name="my \"rule\""] ar
    fn(at: f32[3]) {
      return at
    }
  au: f32[3] = cond 1:i32, as
    @f0
    fn(av: f32[3]) {
      aw: f32[3] = neg av
      return aw
    }
  ax: f32[] = while 8.0:f32, ah
    fn(ay: f32[], az: f32[]) {
      ba: bool[] = lt az, ay
      return ba
    }
    fn(bb: f32[], bc: f32[]) {
      return bb
    }
  bd: f32[], be: f32[3] = scan[length=3, constants=0, carries=1, reverse] ax, au
    fn(bf: f32[], bg: f32[]) {
      bh: f32[] = add bf, bg
      return bh, bf
    }
  check[message="index {} is out of range"] o, j
  print[message="# total // {}\n\u{7f}é"] bd
  bi: f32[3], bj: i8[] = callback[name="log"] be
  return bi, a, true:bool
}
