//! The user's line, for equations and errors.

use std::cell::Cell;
use std::panic::Location;

use tracelift_ir::{Origin, Source};

thread_local! {
    /// The user's line on whose behalf this crate's code is running.
    static PINNED: Cell<Source> = const { Cell::new(None) };
    /// While that is a line of parsed text, the line of Rust that was pinned before.
    static COVERED: Cell<Source> = const { Cell::new(None) };
}

/// The line to blame for what is done now: the caller's, unless that is in this crate and a line is pinned by [`at`].
///
/// So a rule needs no `#[track_caller]`, and a user's closure that a rule calls keeps its own lines.
#[track_caller]
pub(crate) fn source() -> Source {
    let caller = Location::caller();
    PINNED.get().filter(|_| is_in_this_crate(caller)).or(Some(Origin::Rust(caller)))
}

/// Like [`source`], but a line of Rust if there is one. A misuse is the fault of the call, and not of the text that it was given.
#[track_caller]
pub(crate) fn source_in_rust() -> Source {
    match source() {
        text @ Some(Origin::Text(_)) => COVERED.get().or(text),
        rust => rust,
    }
}

/// Runs `f` with `source`, if there is one, standing for this crate's lines.
pub(crate) fn at<R>(source: Source, f: impl FnOnce() -> R) -> R {
    struct Restore(Source);
    impl Drop for Restore {
        fn drop(&mut self) {
            PINNED.set(self.0);
        }
    }
    let outer = Restore(PINNED.get());
    if let (Some(Origin::Text(_)), None | Some(Origin::Rust(_))) = (source, outer.0) {
        COVERED.set(outer.0);
    }
    PINNED.set(source.or(outer.0));
    f()
}

/// Runs `f` on behalf of the caller's line, which `#[track_caller]` does not carry into closures.
#[track_caller]
pub(crate) fn at_caller<R>(f: impl FnOnce() -> R) -> R {
    at(source(), f)
}

fn is_in_this_crate(location: &Location) -> bool {
    const ROOT: &str = file!().split_at(file!().len() - "caller.rs".len()).0;
    location.file().starts_with(ROOT)
}
