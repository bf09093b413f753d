//! Tests of stablehlo.
