#!/usr/bin/env bash
# What scripts/check and scripts/test share. They source it from the repository's root.

# shellcheck source=scripts/runner.sh
. scripts/runner.sh
# shellcheck source=scripts/needs.sh
. scripts/needs.sh

command -v cargo >/dev/null || { echo "$0 needs Rust: see https://rustup.rs" >&2; exit 1; }

# print_help SCRIPT: the comment at its top.
print_help() { sed -n '2,/^set /s/^# \{0,1\}//p' "$1"; }

check_format() { cargo fmt --all --check && cargo fmt --manifest-path fuzz/Cargo.toml --check; }

# Clippy could lint during the tests' own build, but it turns off the checks for null and misaligned pointers there.
lint_rust() {
    has_component rustfmt fmt && suite rustfmt check_format
    has_component clippy clippy && suite clippy cargo clippy --locked --workspace --all-targets -- -D warnings
}

check_shell() {
    grep -rlIE --null --exclude-dir={target,__pycache__} '^#!.*[ /](ba)?sh$' .ci bench bindings fuzz scripts |
        xargs -0 shellcheck
}

# conda-forge's tsc finds its own files through CONDA_PREFIX.
check_javascript() {
    local page=crates/nearfold-plot/page failed=0
    oxlint --config "$page/oxlint.json" "$page" bindings/python/nearfold || failed=1
    CONDA_PREFIX=$conda tsc --project "$page" || failed=1
    return "$failed"
}

check_python() {
    local failed=0
    "$python" -m ruff check . || failed=1
    "$python" -m ruff format --check . || failed=1
    find . \( -name '.?*' -o -name target -o -name tests \) -prune -o -name '*.py' -print0 |
        xargs -0 "$python" -m mypy || failed=1
    return "$failed"
}

# prepare_python GROUP: whether `$python` has the packages of this dependency group, if need be after installing them.
prepare_python() {
    needs_python "the lints and tests in Python" && suite "installing Python packages" install_python "$1"
}

queue_python_lints() {
    queue "ruff and mypy" check_python
    queue "import circles" "$python" scripts/imports.py crates bindings bench
}

queue_other_lints() {
    needs_programs licences cargo-deny && queue licences cargo deny --locked check licenses sources
    needs_programs "the workflow" actionlint && queue "the workflow" actionlint .github/workflows/*.yml
    needs_programs "shell scripts" shellcheck && queue "shell scripts" check_shell
    needs_programs JavaScript oxlint tsc && queue JavaScript check_javascript
}

# Mesa's software adapter stands in for a GPU. With it, no Vulkan test may skip.
require_vulkan() {
    if [ "$(uname -s)" = Linux ] && needs_vulkan "Vulkan tests"; then export NEARFOLD_REQUIRE_WGPU=1; fi
}

# Always the whole workspace, since naming a package would build the dependencies again with other features.
test_rust() { cargo test --locked --no-fail-fast --workspace "$@"; }
