//! A save replaces the whole file, or nothing.

use std::thread;

use tracelift::files::*;

use super::*;

#[test]
fn a_tree_that_cannot_be_saved_leaves_the_old_file() {
    let folder = scratch("unsaveable");
    let path = folder.join("weights");
    fs::write(&path, "old").unwrap();
    let named =
        |name: &str, inner: &str| BTreeMap::from([(name.to_owned(), BTreeMap::from([(inner.to_owned(), array(1))]))]);

    assert_refused(save_safetensors(&path, &samples()), &path, &["`c128`", "save_npz"]);
    assert_refused(save_safetensors(&path, &named("", "__metadata__")), &path, &["reserves"]);
    assert_refused(save_npz(&path, &named("a", "\0")), &path, &["cannot be a name"]);
    let clashing: BTreeMap<_, _> = named("a.b", "c").into_iter().chain(named("a", "b.c")).collect();
    assert_refused(save_npz(&path, &clashing), &path, &["two leaves", "`a.b.c`"]);
    let traced = catch(|| jit(|x: &Array| save_safetensors(&path, x).unwrap())(&array(1.0))).unwrap_err().to_string();
    assert!(traced.starts_with("save_safetensors: ") && traced.contains(file!()), "{traced}");

    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_path_that_cannot_be_written_is_an_error() {
    let (folder, x) = (scratch("unwritable"), array(1.0));
    assert_refused(save_npy(&folder, &x), &folder, &["folder"]);
    let nowhere = folder.join("missing/x.npy");
    assert_refused(save_npy(&nowhere, &x), &nowhere, &["cannot create a file in", "missing"]);

    let locked = folder.join("locked.npy");
    fs::write(&locked, "old").unwrap();
    let mut permissions = fs::metadata(&locked).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&locked, permissions).unwrap();
    assert_refused(save_npy(&locked, &x), &locked, &["read-only"]);
    assert_eq!(fs::read(&locked).unwrap(), b"old");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive_a_save() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = scratch("links");
    let (link, target) = (folder.join("latest"), folder.join("step_1"));
    symlink("step_1", &link).unwrap();
    save_npy(&link, &array([1])).unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    save_npy(&link, &array([2])).unwrap();
    assert!(link.is_symlink());
    assert_eq!(load_npy(&target).unwrap().to_vec::<i32>(), [2]);
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_reader_never_sees_a_save_half_done() {
    let path = scratch("racing").join("weights");
    let version = |number: u8| [array(vec![number; 50_000]), array(vec![number; 50_000])];
    save_safetensors(&path, &version(0)).unwrap();
    thread::scope(|scope| {
        let save_often = |number| {
            let path = &path;
            scope.spawn(move || (0..10).for_each(|_| save_safetensors(path, &version(number)).unwrap()))
        };
        let writers = [1, 2].map(save_often);
        while !writers.iter().all(|writer| writer.is_finished()) {
            let [first, second] = load_safetensors(&path, &version(0)).unwrap().map(|leaf| leaf.to_vec::<u8>());
            assert!(first == second && first == [first[0]; 50_000]);
        }
    });
}
