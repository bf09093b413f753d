//! Sorts, Fourier transforms and factorisations, which compiled code calls.
