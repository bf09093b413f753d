tracelift 1
fn main(a: i64[20], b: i64[5,20]) {
  d: i64[20], e: i64[5] = scan[length=5, constants=0, carries=1] a, b
    fn(f: i64[20], g: i64[20]) {
      h: i64[20] = cond 1:i32, g
        fn(i: i64[20]) {
          return i
        }
        fn(j: i64[20]) {
          k: i64[20] = flip[axes=(0)] j
          return k
        }
      l: i64[] = dot[left=(0), right=(0)] f, h
      return h, l
    }
  return d, e
}
