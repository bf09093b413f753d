//! Plugins that cannot be loaded or cannot work. These tests build their own, from `mock/plugin.rs`.

use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use tracelift::device::{Device, PluginOptions};
use tracelift::prelude::*;

use crate::{assert_same, message};

struct Folder(PathBuf);

impl Folder {
    fn new(test: &str) -> Folder {
        let folder = Folder(env::temp_dir().join(format!("tracelift-plugin-{test}-{}", process::id())));
        fs::create_dir_all(&folder.0).unwrap();
        folder
    }

    /// Builds a shared library. `api` is the mock's two version numbers and the length of its table.
    fn library(&self, name: &str, source: &Path, api: [&str; 3], flags: &[&str]) -> PathBuf {
        let path = self.0.join(format!("lib{name}.so"));
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-Cstrip=symbols", "-L"]).arg(&self.0).args(flags);
        rustc.arg(source).arg("-o").arg(&path).envs(["MAJOR", "MINOR", "FUNCTIONS"].into_iter().zip(api));
        assert!(rustc.status().unwrap().success());
        path
    }

    fn mock(&self, api: [&str; 3], flags: &[&str]) -> PathBuf {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/device/mock/plugin.rs");
        self.library(&api.join("_"), &source, api, flags)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

const SOUND: [&str; 3] = ["0", "200", "80"];

#[track_caller]
fn assert_refused(path: &Path, cause: &str) {
    let error = Device::load(path).unwrap_err().to_string();
    assert!(error.starts_with(&path.display().to_string()) && error.contains(cause), "{error}");
}

#[test]
fn a_file_that_is_missing_damaged_or_no_plugin_is_named() {
    let folder = Folder::new("files");
    assert_refused(&folder.0.join("nothing.so"), "No such file");
    assert_refused(&folder.0, "directory");
    let source = folder.0.join("absent.rs");
    fs::write(&source, "#[unsafe(no_mangle)] extern \"C\" fn absent() {}").unwrap();
    assert_refused(&source, "cannot load the plugin");

    let other = folder.library("absent", &source, SOUND, &[]);
    let (dependent, short) = (folder.mock(SOUND, &["--cfg=dependent"]), folder.0.join("short.so"));
    assert_refused(&dependent, "libabsent.so: cannot open shared object file");
    assert_refused(&other, "it has no function `GetPjrtApi`");
    fs::write(&short, &fs::read(other).unwrap()[..5000]).unwrap();
    assert_refused(&short, "cut short: it has 5000 of");
}

#[test]
fn another_version_is_refused_with_both() {
    let folder = Folder::new("versions");
    assert_refused(&folder.mock(["1", "80", "80"], &[]), "version 1.80 of the PJRT API, but tracelift needs 0.57");
    assert_refused(&folder.mock(["0", "56", "80"], &[]), "version 0.56 of the PJRT API, but tracelift needs 0.57");
    assert_refused(&folder.mock(["0", "57", "10"], &[]), "the plugin lacks `PJRT_Client_Create`");
}

#[test]
fn a_plugins_failures_are_errors_in_its_own_words() {
    let folder = Folder::new("failures");
    let plugin = folder.mock(SOUND, &[]);
    let options = PluginOptions::default().set("a", "b").set("c", -3).set("d", 0.5).set("e", true).set("f", [0, 2]);
    let refusal = Device::list(&plugin, &options).unwrap_err().to_string();
    assert!(refusal.ends_with(r#"no such options: ["a=b", "c=-3", "d=0.5", "e=true", "f=[0, 2]"]"#), "{refusal}");
    assert!(Device::list(&plugin, &PluginOptions::default().cpu_devices(0)).is_err());
    assert!(matches!(Device::list(&plugin, &options.set("cpu_device_count", -1)), Err(Error::Misuse { .. })));

    let devices = Device::list(&plugin, &PluginOptions::default().cpu_devices(4)).unwrap();
    assert_eq!(format!("{devices:?}"), "[Device(mock:7, Mock 1)]");
    let full = catch(|| devices[0].put(&ones([3], F32))).unwrap_err();
    assert!(matches!(full, Error::Limit { .. }));
    assert_eq!(full.to_string(), "out of device memory: cannot copy f32[3] to mock:7: 0 bytes are free");

    // The mock quotes the text that it is given.
    let (step, mut state) = (devices[0].jit_mut(|x: &mut Array| *x = x.matmul(x)), ones([2, 2], F32));
    let refusal = message(|| step(&mut state));
    assert!(refusal.starts_with(&format!("cannot compile: mock:7 refuses the function at {}", file!())), "{refusal}");
    assert!(refusal.contains("tf.aliasing_output = 0") && refusal.contains("precision HIGHEST"), "{refusal}");
    assert_same(&state, &ones([2, 2], F32));
}
