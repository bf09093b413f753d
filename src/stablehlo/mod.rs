//! StableHLO in and out.
