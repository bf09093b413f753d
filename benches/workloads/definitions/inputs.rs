//! The inputs of `benches/peers/inputs.py`, bit for bit, and the digest by which outputs are compared.

use tracelift::prelude::*;

/// Uniform in `[-scale, scale)`, from a hash of each element's position.
fn uniform(count: usize, seed: u32, scale: f64) -> impl Iterator<Item = f64> {
    (0..count as u32).map(move |position| {
        let hash = position.wrapping_add(seed.wrapping_mul(0x9E37_79B9));
        let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85EB_CA6B);
        let hash = (hash ^ (hash >> 13)).wrapping_mul(0xC2B2_AE35);
        (f64::from(hash ^ (hash >> 16)) / f64::from(1u32 << 31) - 1.0) * scale
    })
}

pub fn noise<const N: usize>(shape: [usize; N], seed: u32, scale: f64) -> Array {
    Array::from_vec(uniform(shape.iter().product(), seed, scale).map(|x| x as f32).collect(), &shape[..])
}

pub fn noise_f64<const N: usize>(shape: [usize; N], seed: u32, scale: f64) -> Array {
    Array::from_vec(uniform(shape.iter().product(), seed, scale).collect(), &shape[..])
}

/// A weight matrix, scaled by its number of inputs.
pub fn weights(inputs: usize, outputs: usize, seed: u32) -> Array {
    noise([inputs, outputs], seed, (inputs as f64).powf(-0.5))
}

pub fn labels(count: usize, classes: i32) -> Array {
    array((0..count as i32).map(|row| row * 7 % classes).collect::<Vec<_>>())
}

/// The L2 norm, and the projection on fixed noise that tells a misplaced or negated element.
pub fn fingerprint(leaf: &Array) -> [f64; 2] {
    let elements = leaf.to_vec::<f64>();
    let norm = elements.iter().map(|x| x * x).sum::<f64>().sqrt();
    let projection: f64 = elements.iter().zip(uniform(elements.len(), 99, 1.0)).map(|(x, noise)| x * noise).sum();
    [norm, if norm == 0.0 { 0.0 } else { projection / norm }]
}
