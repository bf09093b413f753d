# What the scripts for other platforms share. To cross-compile, a script sets `triple` and `optimisation`, and calls `check`.
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export CARGO_INCREMENTAL=0
target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}")

step() { printf '\n-- %s (at %d s)\n' "$*" "$SECONDS"; }
fail() { echo "error: $*" >&2; exit 1; }

# Installs those of some Debian packages that are missing.
install_packages() {
    local package missing=() root=()
    for package; do
        [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" -eq 0 ] || root=(sudo)
    "${root[@]}" apt-get update --quiet=2
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --no-install-recommends "${missing[@]}" > /dev/null
    "${root[@]}" apt-get clean
}

# The standard library is built from its source, so that rustup need fetch nothing for the target.
version=$(rustc --version | cut -d ' ' -f 2)
library=$target/rust-src/lib/rustlib/src/rust/library
install_standard_library() {
    compgen -G "$target/rust-src/conda-meta/rust-src-$version-*.json" > /dev/null && return
    rm -rf "$target/rust-src"
    micromamba create --yes --quiet --no-deps --prefix "$target/rust-src" --override-channels --channel conda-forge "rust-src=$version"
}

# Runs a cargo command for the target. Without default features it builds neither faer nor rustfft.
cross() {
    RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$library cargo "$1" --locked -Zbuild-std \
        --target "$triple" --target-dir "$target/$triple" \
        --package tracelift --package tracelift-compiler --no-default-features \
        --config "profile.dev.package.'*'.opt-level=$optimisation" --config profile.dev.package.iced-x86.opt-level=0 "${@:2}"
}

# Runs the tests whose names contain one of the arguments. An argument that finds none is an error.
run_tests() {
    local names filter
    names=$(cross test --quiet --lib --test suite -- --list)
    for filter; do grep --quiet "^$filter" <<< "$names" || fail "no test is named $filter"; done
    cross test --quiet --lib --test suite --no-fail-fast -- "$@"
}

# Builds and tests. The arguments are the command that runs a program of the target.
check() {
    local variable=CARGO_TARGET_${triple//-/_}_RUNNER here there
    export "${variable^^}=$*"

    step "Building"
    cross test --quiet --lib --test suite --no-run
    # With the tests, so that the dependencies have the same features and are not built again.
    cross build --quiet --test suite --example reproducible

    step "The back ends, the elementwise functions and the runtime"
    run_tests backend:: element:: runtime:: tracing::float_modes

    step "Random programs"
    TRACELIFT_SEEDS=0..3 run_tests random::{chains_of_movement,straight_lines,products_with,control_flow,under_transforms}

    step "The hash of a trained network"
    here=$(cargo run --locked --all-features --quiet --example reproducible | grep '^weights: ')
    there=$("$@" "$target/$triple/$triple/debug/examples/reproducible${suffix:-}" | grep '^weights: ')
    echo "$there"
    [ "$there" = "$here" ] || fail "this computer gives $here"

    step "$triple is in order"
}
