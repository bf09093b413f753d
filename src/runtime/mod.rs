//! What compiled programs need in order to run.
