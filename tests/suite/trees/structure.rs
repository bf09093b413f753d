use std::collections::{BTreeMap, HashMap};

use tracelift::prelude::*;

use super::message;

#[derive(Debug, Tree)]
struct Dense {
    w: Array,
    r#type: Option<Array>,
    #[tree(static)]
    activation: &'static str,
}

#[derive(Debug, Tree)]
enum Layer {
    Dense(Dense),
    Pair(Array, #[tree(static)] f64, Array),
    Residual { inner: Vec<Layer> },
    Identity,
}

#[derive(Debug, Tree)]
struct Model<T, Name, const N: usize> {
    layers: [T; N],
    next: Option<Box<Model<T, Name, N>>>,
    #[tree(static)]
    name: Name,
    nothing: Unit,
}

#[derive(Debug, Tree)]
struct Unit;

fn model(activation: &'static str) -> Model<Layer, String, 2> {
    let dense = Layer::Dense(Dense { w: array(1), r#type: Some(array(2)), activation });
    let residual = Layer::Residual { inner: vec![Layer::Identity, Layer::Pair(array(3), 0.5, array(4))] };
    Model { layers: [dense, residual], next: None, name: "small".to_owned(), nothing: Unit }
}

fn values(tree: &impl Tree) -> Vec<i64> {
    tree.leaves().iter().map(|leaf| leaf.item()).collect()
}

#[test]
fn derived_trees_have_paths_and_rebuild_whole() {
    let model = model("relu");
    assert_eq!(model.paths(), ["layers.0.w", "layers.0.type", "layers.1.inner.1.0", "layers.1.inner.1.2"]);
    assert_eq!(values(&model), [1, 2, 3, 4]);
    assert_eq!(format!("{:?}", model.map_leaves(Array::clone)), format!("{model:?}"));
    assert_eq!(values(&model.map_with_path(|path, _| array(path.len()))), [10, 13, 18, 18]);
}

#[test]
fn every_walk_visits_leaves_in_one_order() {
    let entries = || ["c", "a", "d", "b"].map(|key| (key.to_owned(), array(i64::from(key.as_bytes()[0] - b'a'))));
    let mut tree = (HashMap::from(entries()), Static("x"), BTreeMap::from(entries()), model("relu"));
    assert_eq!(tree.paths()[..5], ["0.a", "0.b", "0.c", "0.d", "2.a"]);
    let mut visited = Vec::new();
    tree.for_each_leaf_mut(&mut |leaf| visited.push(leaf.item::<i64>()));
    assert_eq!(visited, [0, 1, 2, 3, 0, 1, 2, 3, 1, 2, 3, 4]);
    assert_eq!(values(&tree.map_leaves(Array::clone)), visited);
}

#[test]
fn zip_map_pairs_leaves_or_says_where_the_trees_differ() {
    let first = |a: &Array, _: &Array| a.clone();
    let product = model("relu").zip_map(&model("relu"), |a, b| array(a.item::<i64>() * b.item::<i64>()));
    assert_eq!(values(&product), [1, 4, 9, 16]);

    let statics = message(|| model("relu").zip_map(&model("tanh"), first));
    assert!(statics.contains(r#"`"relu"` against `"tanh"` at `layers.0.activation`"#), "{statics}");
    assert!(message(|| vec![array(1)].zip_map(&vec![], first)).contains("length 1 against length 0"));
    assert!(
        message(|| (None, Some(array(1))).zip_map(&(Some(array(1)), None), first)).contains("`None` against `Some`")
    );
    let map = |key| BTreeMap::from([(key, array(1))]);
    assert!(message(|| map("w").zip_map(&map("b"), first)).contains(r#"`"w"` against `"b"`"#));
}

#[test]
fn unravel_undoes_ravel() {
    let tree = (array([[1.0f32, 2.0], [3.0, 4.0]]), zeros([0, 2], F32), vec![array(5.0), array([6u8])]);
    let vector = tree.ravel();
    assert_eq!(vector.as_slice::<f32>(), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(format!("{:?}", tree.unravel(&vector)), format!("{tree:?}"));
    assert_eq!(().ravel().shape(), [0]);
    assert!(message(|| tree.unravel(&zeros([2, 3], F32))).contains("6 elements, but got f32[2,3]"));
}
