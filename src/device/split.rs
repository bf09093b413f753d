//! The user's words for how arrays are shared among the devices of a mesh.

use std::fmt;
use std::sync::Arc;

/// Which axes of the arrays of a tree are cut into equal parts, and over which axes of a [`Mesh`](super::Mesh).
///
/// Where one is asked for, `None` stands for [`Split::none`], and a name such as `"batch"` for `Split::axis(0, "batch")`.
/// Along the mesh's other axes, each device has a copy.
///
/// ```
/// use tracelift::device::Split;
///
/// let tiles = Split::axis(0, "rows").and(1, "columns");
/// let layers = Split::by_path(|path| if path.ends_with("kernel") { Split::axis(-1, "model") } else { Split::none() });
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Split {
    choose: Option<Arc<ByPath>>,
    /// Each cuts an axis of an array over an axis of the mesh.
    cuts: Vec<(isize, String)>,
}

type ByPath = dyn Fn(&str) -> Split + Send + Sync;

impl Split {
    /// Every device has the whole array.
    pub fn none() -> Split {
        Split::default()
    }

    /// Cuts one axis, which counts from the end if it is negative, over the mesh's axis of this name.
    pub fn axis(axis: isize, over: &str) -> Split {
        Split::none().and(axis, over)
    }

    /// Also cuts this axis. If it is cut already, each of its parts is cut again.
    pub fn and(mut self, axis: isize, over: &str) -> Split {
        self.cuts.push((axis, over.to_owned()));
        self
    }

    /// Chooses for each leaf by its path, such as `layers.0.kernel`.
    pub fn by_path<S: Into<Split>>(choose: impl Fn(&str) -> S + Send + Sync + 'static) -> Split {
        Split { choose: Some(Arc::new(move |path| choose(path).into())), cuts: Vec::new() }
    }

    /// The cuts of the leaf at this path.
    pub(super) fn cuts(&self, path: &str) -> Vec<(isize, String)> {
        let mut cuts = self.choose.as_ref().map_or_else(Vec::new, |choose| choose(path).cuts(path));
        cuts.extend_from_slice(&self.cuts);
        cuts
    }
}

impl From<&str> for Split {
    fn from(over: &str) -> Split {
        Split::axis(0, over)
    }
}

impl From<Option<&str>> for Split {
    fn from(over: Option<&str>) -> Split {
        over.map_or_else(Split::none, Split::from)
    }
}

impl From<&Split> for Split {
    fn from(split: &Split) -> Split {
        split.clone()
    }
}

impl fmt::Debug for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Split").field("by_path", &self.choose.is_some()).field("cuts", &self.cuts).finish()
    }
}
