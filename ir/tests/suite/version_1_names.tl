tracelift 1
fn main(a: f32[2,2], b: i32[2,2], c: c64[2,2], d: i32[2], e: f32[1,1,1,2]) {
  f: f32[2,2] = neg a
  g: f32[2,2] = abs a
  h: f32[2,2] = sign a
  i: f32[2,2] = floor a
  j: f32[2,2] = ceil a
  k: f32[2,2] = trunc a
  l: f32[2,2] = round a
  m: f32[2,2] = sqrt a
  n: f32[2,2] = rsqrt a
  o: f32[2,2] = cbrt a
  p: f32[2,2] = exp a
  q: f32[2,2] = exp2 a
  r: f32[2,2] = expm1 a
  s: f32[2,2] = log a
  t: f32[2,2] = log2 a
  u: f32[2,2] = log10 a
  v: f32[2,2] = log1p a
  w: f32[2,2] = logistic a
  x: f32[2,2] = sin a
  y: f32[2,2] = cos a
  z: f32[2,2] = tan a
  aa: f32[2,2] = asin a
  ab: f32[2,2] = acos a
  ac: f32[2,2] = atan a
  ad: f32[2,2] = sinh a
  ae: f32[2,2] = cosh a
  af: f32[2,2] = tanh a
  ag: f32[2,2] = asinh a
  ah: f32[2,2] = acosh a
  ai: f32[2,2] = atanh a
  aj: f32[2,2] = erf a
  ak: f32[2,2] = erfc a
  al: f32[2,2] = erf_inv a
  am: f32[2,2] = lgamma a
  an: i32[2,2] = not b
  ao: i32[2,2] = pop_count b
  ap: i32[2,2] = leading_zeros b
  aq: f32[2,2] = real c
  ar: f32[2,2] = imag c
  as: c64[2,2] = conj c
  at: f32[2,2] = add a, a
  au: f32[2,2] = sub a, a
  av: f32[2,2] = mul a, a
  aw: f32[2,2] = div a, a
  ax: f32[2,2] = rem a, a
  ay: f32[2,2] = pow a, a
  az: f32[2,2] = max a, a
  ba: f32[2,2] = min a, a
  bb: f32[2,2] = atan2 a, a
  bc: f32[2,2] = hypot a, a
  bd: i32[2,2] = and b, b
  be: i32[2,2] = or b, b
  bf: i32[2,2] = xor b, b
  bg: i32[2,2] = shl b, b
  bh: i32[2,2] = shr b, b
  bi: c64[2,2] = complex a, a
  bj: bool[2,2] = eq a, a
  bk: bool[2,2] = ne a, a
  bl: bool[2,2] = lt a, a
  bm: bool[2,2] = le a, a
  bn: bool[2,2] = gt a, a
  bo: bool[2,2] = ge a, a
  bp: i32[2] = reduce[add, axes=(0)] b
  bq: i32[2] = reduce[mul, axes=(0)] b
  br: i32[2] = reduce[max, axes=(0)] b
  bs: i32[2] = reduce[min, axes=(0)] b
  bt: i32[2] = reduce[and, axes=(0)] b
  bu: i32[2] = reduce[or, axes=(0)] b
  bv: c64[2,2] = fft[axis=0, length=2] c
  bw: c64[2,2] = ifft[axis=0, length=2] c
  bx: c64[2,2] = rfft[axis=0, length=2] a
  by: f32[2,2] = irfft[axis=0, length=2] c
  bz: f32[2,2] = cholesky a
  ca: f32[2,2], cb: i32[2], cc: i32[2] = lu a
  cd: i32[2], ce: i32[2], cf: f32[] = complete_pivots a
  cg: f32[] = det a
  ch: f32[], ci: f32[] = slogdet a
  cj: f32[2,2] = solve a, a
  ck: f32[2,2] = lu_solve[transpose] a, a, d, a
  cl: f32[2,2] = solve_triangular[lower, transpose, unit_diagonal] a, a
  cm: f32[2,2], cn: f32[2,2] = qr[full] a
  co: f32[2], cp: f32[2,2] = eigh[vectors] a
  cq: f32[2], cr: f32[2,2], cs: f32[2,2] = svd[vectors, full] a
  ct: bool[2,2] = convert a
  cu: i8[2,2] = convert a
  cv: i16[2,2] = convert a
  cw: i32[2,2] = convert a
  cx: i64[2,2] = convert a
  cy: u8[2,2] = convert a
  cz: u16[2,2] = convert a
  da: u32[2,2] = convert a
  db: u64[2,2] = convert a
  dc: f16[2,2] = convert a
  dd: bf16[2,2] = convert a
  de: f32[2,2] = convert a
  df: f64[2,2] = convert a
  dg: c64[2,2] = convert a
  dh: c128[2,2] = convert a
  di: f32[1,1,1,2] = conv[interior=(1)] e, e
  return a
}
