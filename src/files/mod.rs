//! Arrays and trees in files.
