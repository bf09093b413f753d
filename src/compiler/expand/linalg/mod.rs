//! Small linear algebra as inline arithmetic.
