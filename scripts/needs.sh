#!/usr/bin/env bash
# Finds what the suites need, and installs it where it can. A probe fails if any one of its parts is missing.
# It uses `in_ci` and `skip` from runner.sh.

tools=$PWD/.tools
python=$tools/venv/bin/python
conda=$tools/conda
r_library=$tools/R
seurat5=$tools/seurat5
PATH=$conda/bin:$PATH
export R_LIBS=$r_library${R_LIBS:+:$R_LIBS}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

# needs NAME WHAT PACKAGES PROBE [INSTALLER]: whether the probe passes, if need be after CI installs the packages,
# or after the installer, which needs no root, does what it can.
needs() {
    local name=$1 what=$2 packages=$3 probe=$4 installer=${5:-false}
    "$probe" >/dev/null 2>&1 && return
    if in_ci; then
        # shellcheck disable=SC2086  # The packages are separate words.
        as_root apt-get update -q && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy $packages
        "$probe" >/dev/null 2>&1 && return
    fi
    "$installer" && "$probe" >/dev/null 2>&1 && return
    skip "$name" "needs $what (on Debian or Ubuntu: sudo apt-get install $packages)"
    return 1
}

has_library() { PATH=$PATH:/sbin ldconfig -p | grep -F "$1"; }
major_version() { "$1" --version | sed -n '1s/^[^0-9]*\([0-9]*\).*/\1/p' | grep .; }

has_venv() { python3 -c 'import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))'; }
has_vulkan() { has_library libvulkan.so.1 && ls /usr/share/vulkan/icd.d/lvp_icd*.json; }
has_ip() { command -v ip; }
has_cxx() { command -v make && [ "$(g++ -dumpversion | cut -d. -f1)" -ge 12 ]; }

has_chromium() {
    local version
    version=$(major_version "${CHROMIUM:-chromium}") &&
        [ "$version" = "$(major_version "${CHROMEDRIVER:-chromedriver}")" ]
}

# On Linux it has WebGL only in a window.
has_firefox() {
    "${FIREFOX:-$(command -v firefox-esr || echo firefox)}" --version || return
    [ "$(uname -s)" != Linux ] ||
        { command -v Xvfb && has_library libGL.so.1 && has_library libEGL_mesa.so; }
}

# One at a time: given several, find.package only warns of those that are missing.
has_r_package() { Rscript -e 'find.package(commandArgs(TRUE))' "$1"; }

has_r() {
    has_r_package Seurat && has_r_package SingleCellExperiment && command -v make &&
        Rscript -e 'for (name in commandArgs(TRUE)) loadNamespace(name)' testthat lintr
}

# unpack_r_packages PACKAGE...: Debian's builds, and those that they lack here, in a folder of our own.
unpack_r_packages() (
    work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT && cd "$work" || exit
    mkdir -p lists/partial archives/partial && chmod 755 . || exit
    # With its own lists and cache, apt needs no root and changes nothing.
    apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o Debug::NoLocking=true)
    "${apt[@]}" update && "${apt[@]}" install --download-only --no-install-recommends "$@" || exit
    for archive in archives/r-*.deb; do dpkg-deb --extract "$archive" root || exit; done
    cp -R root/usr/lib/R/site-library/. "$r_library"
)

# Adds the checking tools to an R that has Seurat, which itself needs system libraries or an hour of compiling.
install_r_tools() {
    local name missing=() packages=()
    has_r_package Seurat >/dev/null 2>&1 && mkdir -p "$r_library" || return
    for name in testthat:r-cran-testthat lintr:r-cran-lintr SingleCellExperiment:r-bioc-singlecellexperiment; do
        has_r_package "${name%:*}" >/dev/null 2>&1 || { missing+=("${name%:*}") && packages+=("${name#*:}"); }
    done
    [ ${#missing[@]} != 0 ] || return
    echo "installing ${missing[*]} in $r_library"
    # Debian's packages suit only Debian's R.
    if [ "$(R RHOME)" = /usr/lib/R ] && command -v apt-get >/dev/null && unpack_r_packages "${packages[@]}"; then
        has_r >/dev/null 2>&1 && return
        rm -rf "${r_library:?}"/*
    fi
    Rscript -e 'options(repos = sub("@CRAN@", "https://cloud.r-project.org", getOption("repos")))' \
        -e 'install.packages(commandArgs(TRUE), .libPaths()[1], quiet = TRUE)' "${missing[@]}"
}

has_seurat5() {
    local is_new='quit(status = packageVersion("Seurat") < "5.0.0")'
    Rscript -e "$is_new" || R_LIBS='' "$seurat5/bin/Rscript" -e "$is_new"
}

# Each takes the name of the suite that needs it.
needs_python() { needs "$1" "Python 3.11 or later with venv" "python3 python3-venv" has_venv; }
needs_vulkan() { needs "$1" "the Vulkan loader and lavapipe" "libvulkan1 mesa-vulkan-drivers" has_vulkan; }
needs_ip() { needs "$1" "the ip command" iproute2 has_ip; }
needs_cxx() { needs "$1" "make and g++ 12 or later" "make g++" has_cxx; }
needs_chromium() {
    needs "$1" "Chromium and its driver, on the path or in CHROMIUM and CHROMEDRIVER" \
        "chromium chromium-driver" has_chromium
}
needs_firefox() {
    needs "$1" "Firefox, on the path or in FIREFOX, and on Linux Xvfb and Mesa" \
        "--no-install-recommends firefox-esr xvfb libgl1 libegl1 libgl1-mesa-dri" has_firefox &&
        needs_programs "$1" "${GECKODRIVER:-geckodriver}"
}
needs_r() {
    needs "$1" "R with testthat, lintr, Seurat and SingleCellExperiment" \
        "--no-install-recommends r-base-dev r-cran-testthat r-cran-lintr r-cran-seurat r-bioc-singlecellexperiment" \
        has_r install_r_tools
}

# Debian has Seurat 4, and conda-forge has Seurat 5 but no Bioconductor. So there is a second R, for Seurat's tests.
needs_seurat5() {
    has_seurat5 >/dev/null 2>&1 && return
    command -v micromamba >/dev/null && conda_create "$seurat5" r-base=4.5 r-seurat=5.5.1 r-testthat && return
    skip "$1" "needs Seurat 5 (install it in R, or micromamba, which then installs it from conda-forge)"
    return 1
}

# conda_create FOLDER PACKAGE...
conda_create() {
    rm -rf "$1"
    micromamba create --quiet --yes --no-pyc --override-channels --channel conda-forge --prefix "$@"
}

# needs_programs NAME PROGRAM...: whether they are on the path, after micromamba, if it is there, installs them.
needs_programs() {
    local name=$1 program
    local pins=(actionlint=1.7.12 cargo-deny=0.19.0 geckodriver=0.37.1 oxlint=1.2.0 shellcheck=0.11.0 typescript=5.9.3)
    shift
    if command -v micromamba >/dev/null && ! printf '%s\n' "${pins[@]}" | cmp -s - "$conda/installed"; then
        conda_create "$conda" "${pins[@]}" && printf '%s\n' "${pins[@]}" >"$conda/installed"
    fi
    for program; do
        command -v "$program" >/dev/null && continue
        skip "$name" "needs $program (put it on the path, or micromamba, which then installs it from conda-forge)"
        return 1
    done
}

# has_component COMPONENT SUBCOMMAND: whether `cargo SUBCOMMAND` works, if need be after CI adds it.
has_component() {
    local component=$1 subcommand=$2
    cargo "$subcommand" --version >/dev/null 2>&1 && return
    in_ci && rustup component add "$component" && return
    skip "$component" "not installed (rustup component add $component)"
    return 1
}

# install_python GROUP: a dependency group of pyproject.toml. It needs no network if the packages are there already.
install_python() {
    local install=("$python" -m pip install --quiet --disable-pip-version-check --no-compile)
    "$python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$tools/venv" || return
    "${install[@]}" 'pip>=25.1' && "${install[@]}" --group "$1"
}
