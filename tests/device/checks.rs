//! Checks and failures on a device.

use tracelift::device::{self, Mesh};
use tracelift::prelude::*;

use crate::{assert_same, devices, failing, message};

#[test]
fn the_first_failed_check_is_the_hosts_error() {
    let Some(device) = devices(1) else { return };
    for (name, f, good, bad) in failing::programs() {
        let (there, here) = (device.jit(f), jit(f));
        assert_eq!(catch(|| there(&bad)).unwrap_err(), catch(|| here(&bad)).unwrap_err(), "{name}");
        assert_same(&there(&good), &here(&good));
    }
}

#[test]
fn the_first_failed_check_is_found_across_a_mesh() {
    let Some(devices) = devices(2) else { return };
    let mesh = Mesh::new(&devices.all, &[("rows", 2)]).unwrap();
    for (name, f, good, bad) in failing::programs() {
        let (there, here) = (mesh.jit(f, ((good.ndim() > 0).then_some("rows"),)), jit(f));
        assert_eq!(catch(|| there(&bad)).unwrap_err(), catch(|| here(&bad)).unwrap_err(), "{name}");
        assert_same(&there(&good), &here(&good));
    }
}

#[test]
fn nan_checks_travel() {
    let Some(device) = devices(1) else { return };
    let (f, x) = (|x: &Array| (x - array([1.0, 2.0])).sqrt(), array([5.0, 1.0]));
    let there = device.jit(f);
    assert!(there(&x).isnan().any(..).item::<bool>());
    Options::current().with_nan_checks(true).scope(|| assert_eq!(message(|| there(&x)), message(|| jit(f)(&x))));
}

#[test]
fn exhausted_memory_is_an_error_however_late_it_comes() {
    let Some(device) = devices(1) else { return };
    let (huge, line) = (device.jit(|x: &Array| x.broadcast_to([1 << 23, 1 << 23]) + 1), line!());
    let first = device.jit(|x: &Array| x.at(s![0, 0]));
    let x = array(1.0f32);
    let errors = [
        catch(|| huge(&x)).and_then(|y| device::wait(&y)).unwrap_err(),
        catch(|| huge(&x).to_string()).unwrap_err(),
        catch(|| first(&huge(&x)).item::<f32>()).unwrap_err(),
    ];
    for error in &errors {
        assert!(
            matches!(error, Error::Limit { .. }) && error.to_string().starts_with("out of device memory"),
            "{error}"
        );
    }
    assert!(errors[0].to_string().contains(&format!("{}:{line}:", file!())), "{}", errors[0]);
    assert_same(&first(&ones([1, 1], F32)), &x);
}

#[test]
fn a_state_that_a_failing_device_has_lost_gives_that_error() {
    let Some(device) = devices(1) else { return };
    let step = device.jit_mut(|x: &mut Array| {
        *x = &*x + 1;
        x.broadcast_to([1 << 23, 1 << 23]) + 1
    });
    let mut state = device.put(&array(1.0f32));
    assert!(matches!(catch(|| step(&mut state).to_string()), Err(Error::Limit { .. })));
    for outcome in [catch(|| device.jit(|x: &Array| x * 1)(&state).item::<f32>()), catch(|| state.item::<f32>())] {
        // A plugin that fails before it takes the state leaves it as it was.
        assert!(matches!(outcome, Ok(1.0) | Err(Error::Limit { .. })), "{outcome:?}");
    }
}
