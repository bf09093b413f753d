//! Lists that have entries at only some positions.

/// Which entries are there.
pub(super) fn present<T>(items: &[Option<T>]) -> Vec<bool> {
    items.iter().map(Option::is_some).collect()
}

/// The items whose flag is set.
pub(super) fn pick<T: Clone>(items: &[T], mask: &[bool]) -> Vec<T> {
    items.iter().zip(mask).filter(|(_, flag)| **flag).map(|(item, _)| item.clone()).collect()
}

/// The items whose flag is clear.
pub(super) fn omit<T: Clone>(items: &[T], mask: &[bool]) -> Vec<T> {
    items.iter().zip(mask).filter(|(_, flag)| !**flag).map(|(item, _)| item.clone()).collect()
}

/// The inverse of [`pick`]: takes an item for each flag that is set.
pub(super) fn unpick<T>(items: impl IntoIterator<Item = T>, mask: &[bool]) -> Vec<Option<T>> {
    let mut items = items.into_iter();
    mask.iter().map(|&flag| if flag { items.next() } else { None }).collect()
}

/// Takes the next of `set` for each flag that is set, and the next of `clear` for the others.
pub(super) fn merge<T>(mask: &[bool], set: Vec<T>, clear: Vec<T>) -> Vec<T> {
    let (mut set, mut clear) = (set.into_iter(), clear.into_iter());
    mask.iter().filter_map(|&flag| if flag { set.next() } else { clear.next() }).collect()
}

/// Sets each flag of `mask` that is set in `other`, and says whether any changed.
pub(super) fn include(mask: &mut [bool], other: &[bool]) -> bool {
    mask.iter_mut().zip(other).fold(false, |changed, (flag, &set)| (set && !std::mem::replace(flag, true)) | changed)
}
