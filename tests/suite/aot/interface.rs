//! The header, the symbols and the statuses.

use std::collections::BTreeMap;

use tracelift::aot::{self, Definition};
use tracelift::ensure;
use tracelift::prelude::*;

use super::runner::{self, Folder, architecture, is_emulated};
use crate::support::{noise, widths};

#[derive(Clone, Tree)]
struct Layer {
    w: Array,
    extras: BTreeMap<String, Array>,
}

/// It has an argument of every type, and a path that is hard to quote.
fn of_every_type(name: &str) -> Definition {
    let mut extras: BTreeMap<_, _> = DType::ALL.iter().map(|&dtype| (dtype.to_string(), zeros([2], dtype))).collect();
    extras.insert("*/ \"é\"??/\\\n".to_owned(), zeros([0, 3], F32));
    let layer = Layer { w: zeros([3, 40], F32), extras };
    aot::define(name, |layer: &Layer, scale: &Array| (layer.clone(), (&layer.w * scale).sin()))(&layer, &array(1.0))
}

#[test]
fn the_header_describes_each_argument_in_c_and_in_cpp() {
    let folder = Folder::new();
    folder.add(of_every_type("layer"));
    folder.write(
        "main.c",
        r#"#include <stdio.h>
#include "layer.h"
#include "layer.h"
static const int shape[] = LAYER_IN0_SHAPE, scalar[] = LAYER_IN17_SHAPE;
static char workspace[LAYER_WORKSPACE_BYTES];
int main(void) {
    printf("%s %d %d %d %d\n", LAYER_IN0_PATH, LAYER_IN0_RANK, shape[0], shape[1], LAYER_IN0_LENGTH);
    printf("%s %d %d %s %s\n", LAYER_IN17_PATH, LAYER_IN17_RANK, scalar[0], LAYER_OUT17_PATH, LAYER_IN1_PATH);
    printf("%s; %s; %s", layer_error(workspace[0]), layer_error(1), layer_error(-2147483647 - 1));
}
"#,
    );
    let expected = "0.w 2 3 40 120\n1 0 1 1 0.extras.*/ \"é\"??/\\\n\n\
                    no error; this is no status of the function; this is no status of the function";
    // Cross compilers come without C++.
    for language in ["-std=c99", "-x c++ -std=c++11"].iter().take(if is_emulated() { 1 } else { 2 }) {
        folder.cc(&format!("layer.o -pedantic {language} main.c"));
        assert_eq!(String::from_utf8(folder.run()).unwrap(), expected);
    }
}

#[test]
fn an_object_needs_nothing_and_writes_one_word() {
    let (folder, weights) = (Folder::new(), noise(&[30, 30], 1));
    // A long run of large kernels, a table, a sort and a check.
    let f = |x: &Array, i: &Array| (0..40).fold(x.sin().sort(1), |x, _| x.matmul(&weights).tanh()).at(s![i]);
    folder.add(aot::define("f", f)(&noise(&[300, 30], 2), &array(1)));
    let symbols = String::from_utf8(folder.command("nm --print-size f.o")).unwrap();
    let is_local_and_constant = |line: &&str| line.contains(" t ") || line.contains(" r ");
    let others: Vec<_> = symbols.lines().filter(|line| !is_local_and_constant(line)).map(|line| &line[32..]).collect();
    let word = (architecture() == "x86_64").then_some("8 b f_features");
    assert_eq!(Vec::from_iter(others.iter().map(|line| &line[2..]).take(2)), ["T f", "T f_error"], "{symbols}");
    assert_eq!(others[2..], *word.as_slice(), "{symbols}");

    // A library of it alone has no relocation left for a loader.
    folder.cc("-shared -nostdlib -Wl,--no-undefined,-z,text,--fatal-warnings f.o -o f.so");
    assert!(String::from_utf8(folder.command("readelf --relocs f.so")).unwrap().contains("no relocations"));
}

#[test]
fn threads_call_several_objects_at_once() {
    let (folder, x) = (Folder::new(), zeros([64, 64], F64));
    folder.add(aot::define("first", |x: &Array| x.matmul(x).sin().sum(..))(&x));
    folder.add(aot::define("second", |x: &Array| x.matmul(&x.t()).cos().sum(..))(&x));
    folder.write(
        "main.c",
        r#"#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include "first.h"
#include "second.h"
static double x[8][64 * 64], found[8][2];
static void both(int n, double *results) {
    void *workspace = malloc(FIRST_WORKSPACE_BYTES + SECOND_WORKSPACE_BYTES);
    assert(!first(x[n], results, workspace) && !second(x[n], results + 1, workspace));
    free(workspace);
}
static void *work(void *n) {
    for (int round = 0; round < 3; round++) both((long)n, found[(long)n]);
    return 0;
}
int main(void) {
    pthread_t threads[8];
    for (int i = 0; i < 8 * 64 * 64; i++) x[i / 4096][i % 4096] = i % 97 / 97.0;
    for (long n = 0; n < 8; n++) pthread_create(threads + n, 0, work, (void *)n);
    for (int n = 0; n < 8; n++) pthread_join(threads[n], 0);
    for (int n = 0; n < 8; n++) {
        double alone[2];
        both(n, alone);
        assert(found[n][0] == alone[0] && found[n][1] == alone[1] && alone[0] != alone[1]);
    }
}
"#,
    );
    folder.cc("-pthread main.c first.o second.o");
    folder.run();
}

#[test]
fn arguments_that_are_written_must_not_overlap_others() {
    let folder = Folder::new();
    folder.add(aot::define("f", |x: &Array, y: &Array| (x.flip(0) + y).cumsum(0).flip(0))(
        &zeros([99], F32),
        &zeros([99], F32),
    ));
    folder.write(
        "main.c",
        r#"#include <assert.h>
#include <string.h>
#include "f.h"
static float a[400], workspace[F_WORKSPACE_BYTES + 400];
int main(void) {
    assert(!f(a + 99, a + 99, a, workspace) && !f(a + 99, a + 100, a + 199, workspace));
    assert(f(a + 99, a + 300, a + 1, workspace) == F_OVERLAP && f(a + 300, a + 99, a + 197, workspace) == F_OVERLAP);
    assert(f(a, a, a, workspace) == F_OVERLAP && f(a, workspace, a + 99, workspace) == F_OVERLAP);
    assert(strstr(f_error(F_OVERLAP), "overlaps"));
}
"#,
    );
    folder.cc("main.c f.o");
    folder.run();
}

#[test]
fn a_failed_check_gives_its_message_and_its_line() {
    let line = line!() + 2;
    let f = |(x, ids): &(Array, Array)| {
        ensure(&x.greater(0), "the mass {} is not positive", &[x]);
        vmap(|i: &Array| fori_loop(0, 3, |k, sum| sum + x.at(s![&(i + k)]), &array(0.0)), 0)(ids)
    };
    let run = |x: Array, ids: Array| runner::run(&trace(f)(&(x.clone(), ids.clone())), &[&x, &ids], None);
    let (x, ids) = (array([1.0, 2.0, 4.0, 8.0]), arange(40, I32) % 2);
    assert_eq!(run(x.clone(), ids.clone()).unwrap()[0].at(s![..2]).to_vec::<f64>(), [7.0, 14.0]);
    let message = run(&x - 1, ids.clone()).unwrap_err();
    assert!(message.starts_with(&format!("the mass ? is not positive\n  at {}:{line}:", file!())), "{message}");
    let message = run(x, ids.update(s![33]).set(2)).unwrap_err();
    assert!(message.contains("out of range") && message.contains(&format!("{}:{}:", file!(), line + 1)), "{message}");
}

/// `OBJECT_WIDEST` is the bits of an emulated CPU's vectors, or 0 if it has too few features for any.
#[test]
fn a_cpu_that_lacks_the_width_gets_a_status() {
    let widest = std::env::var("OBJECT_WIDEST").map_or(*widths().last().unwrap(), |bits| bits.parse().unwrap());
    let x = noise(&[100], 1);
    let program = trace(|x: &Array| x.exp())(&x);
    let built: &[usize] = if architecture() == "x86_64" { &[128, 256, 512] } else { &[128] };
    for simd in built.iter().copied().map(Some).chain([None]) {
        match runner::run(&program, &[&x], simd) {
            Ok(found) => assert!(simd.unwrap_or(128) <= widest && found[0].to_vec::<f64>() == x.exp().to_vec::<f64>()),
            Err(message) => assert!(simd.unwrap_or(128) > widest && message.contains("lacks"), "{message}"),
        }
    }
}

#[test]
fn what_needs_a_host_is_refused_by_op_and_line() {
    let refusal = |f: fn(&Array) -> Array| aot::define("f", f)(&zeros([8], F32)).compile().unwrap_err().to_string();
    let line = line!() + 1;
    let messages = [refusal(|x| fft::rfft(x, 0)), refusal(|x| callback(Array::clone, x, x)), refusal(prints)];
    for ((message, op), line) in messages.iter().zip(["rfft: ", "callback: ", "print: "]).zip([line, line, PRINTS]) {
        assert!(message.starts_with(op) && message.contains(&format!("at {}:{line}:", file!())), "{message}");
    }
    aot::define("f", |x: &Array| (fft::rfft(x, 0), x + 1).1)(&zeros([8], F32)).compile().expect("nothing needs it");
}

const PRINTS: u32 = line!() + 2;
fn prints(x: &Array) -> Array {
    debug_print("{}", &[x]);
    x.clone()
}

#[test]
fn bad_names_and_targets_are_errors() {
    let named = |name: &str| aot::define(name, |x: &Array| x + 1)(&array(0.0));
    let error = |definition: Definition| definition.compile().unwrap_err().to_string();
    for (name, cause) in [
        ("", "ASCII letter"),
        ("a-b", "ASCII letter"),
        ("../f", "ASCII"),
        ("class", "reserved"),
        ("tanhf", "C's library"),
        ("expf32", "C's library"),
        ("calloc", "C's library"),
        ("kill", "C's library"),
        ("aio", "`aio_error` would replace"),
        ("int32_t", "<stdint.h>"),
        ("UINT8_MAX", "<stdint.h>"),
    ] {
        assert!(error(named(name)).contains(cause), "{name}");
    }
    assert!(["step", "u_t", "freef32"].iter().all(|name| named(name).compile().is_ok()));
    for triple in [
        "riscv64gc-unknown-linux-gnu",
        "aarch64_be-unknown-linux-gnu",
        "x86_64-unknown-linux-gnux32",
        "arm64e-apple-ios",
    ] {
        assert!(error(named("f").with_target(triple)).contains("x86_64"), "{triple}");
    }
    assert!(error(named("f").with_target("linux")).contains("is no triple"));
    assert!(error(named("f").with_simd(64)).contains("none of 64"));
    assert!(named("f").link().unwrap_err().to_string().contains("build scripts"));
    let captures = |y: &Array| aot::define("f", |x: &Array| x + y)(&array(0.0));
    assert!(catch(|| trace(captures)(&array(1.0))).unwrap_err().to_string().contains("captures a tracer"));
}

#[test]
fn the_bytes_do_not_depend_on_the_options_of_the_thread() {
    let bytes = |options: Options| options.scope(|| of_every_type("f").compile().unwrap().bytes().to_vec());
    assert!(bytes(Options::current().with_threads(1).with_simd(128)) == bytes(Options::current().with_threads(3)));
}
