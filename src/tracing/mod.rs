//! Arrays, and the stack of interpreters that gives their operations a meaning.
