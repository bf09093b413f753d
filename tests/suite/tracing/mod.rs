//! Tests of tracing.
