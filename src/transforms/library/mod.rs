//! The rules of sorts, Fourier transforms and linear algebra.
