//! Machine code from the loop IR.
