//! `tracelift run --plugin`.

use std::process::{self, Command};
use std::{env, fs};

use tracelift::prelude::*;

use crate::{counting, devices};

#[test]
fn run_gives_on_devices_what_it_gives_on_the_host() {
    let Some(devices) = devices(2) else { return };
    // A GPU's memory goes to one process.
    let (plugin, _turn) = (devices.plugin, devices._turn);
    drop(devices.all);
    let folder = env::temp_dir().join(format!("tracelift-devices-{}", process::id()));
    fs::create_dir_all(&folder).unwrap();
    let program = trace(|x: &Array, id: &Array| (x * x).sum(..) * x.at(s![id]))(&zeros([4], F32), &zeros([], I32));
    fs::write(folder.join("f.tl"), program.to_string()).unwrap();
    let arrays =
        [counting(&[4], F32), array(2).astype(I32), array(9).astype(I32), counting(&[2, 4], F32), array([3, 0])];
    for (name, x) in ["x", "id", "far", "xs", "ids"].iter().zip(&arrays) {
        files::save_npy(folder.join(format!("{name}.npy")), x).unwrap();
    }
    // A test that was built on another computer has the binary beside it.
    let beside = env::current_exe().unwrap().with_file_name("tracelift");
    let binary = if beside.is_file() { beside } else { env!("CARGO_BIN_EXE_tracelift").into() };
    let run = |line: &str| {
        let words =
            line.split(' ').map(|word| if word == "PLUGIN" { plugin.canonicalize().unwrap() } else { word.into() });
        let output = Command::new(&binary).arg("run").args(words).current_dir(&folder).output().unwrap();
        // A plugin may log lines of its own first.
        let error = String::from_utf8_lossy(&output.stderr).split_once("error: ").map(|(_, error)| error.to_owned());
        if output.status.success() { Ok(String::from_utf8(output.stdout).unwrap()) } else { Err(error.unwrap()) }
    };

    assert_eq!(run("f.tl x.npy id.npy --plugin PLUGIN").unwrap(), "f32[] 28.0\n");
    for line in ["f.tl x.npy id.npy --grad", "f.tl xs.npy ids.npy --vmap --grad", "f.tl x.npy far.npy"] {
        assert_eq!(run(&format!("{line} --plugin PLUGIN --devices 2")), run(line));
    }
    assert!(run("f.tl x.npy id.npy --plugin PLUGIN --devices 3").unwrap_err().starts_with("x.npy holds f32[4], whose"));
    assert!(run("f.tl x.npy id.npy --plugin nothing.so").unwrap_err().starts_with("nothing.so: cannot read"));
    assert!(run("f.tl x.npy id.npy --plugin PLUGIN --devices 300").unwrap_err().contains("not in 1..=256"));
    assert!(run("f.tl x.npy id.npy --devices 2").unwrap_err().contains("--plugin"));
    fs::remove_dir_all(folder).unwrap();
}
