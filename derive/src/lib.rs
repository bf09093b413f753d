//! tracelift.
