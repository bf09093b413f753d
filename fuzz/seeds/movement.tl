tracelift 1
fn main(a: f32[3,17], b: i32[]) {
  c: f32[5,32] = pad[low=(1, -1), high=(1, 0), interior=(0, 1)] a, 0.0:f32
  d: f32[2,10] = slice[start=(1, 2), step=(2, 3)] c
  e: f32[2,4,3] = window[axis=1, size=3, stride=2, dilation=1] d
  f: f32[2,12] = reshape e
  g: f32[3,17] = dynamic_update_slice a, f, b, b
  return g
}
