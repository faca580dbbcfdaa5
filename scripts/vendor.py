"""Lays out a workspace that builds the R package's library offline, and lists its crates' authors.

python3 scripts/vendor.py FOLDER COPYRIGHTS
"""

import json
import re
import shutil
import sys
import tomllib
from pathlib import Path

from licenses import ROOT, cargo, dependencies, is_notice, notices, title

TARGETS = [
    f"{cpu}-{system}" for cpu in ("x86_64", "aarch64") for system in ("unknown-linux-gnu", "apple-darwin")
]
#: Folders at the top of a crate that its library is not built from.
UNBUILT = {"benches", "ci", "doc", "docs", "examples", "fuzz", "scripts", "test_data", "tests"}
#: The large modules of other platforms, and of features that are off. `check-r --as-cran` tests this list.
UNUSED_MODULES = {
    "cudarc": r"cu(blas|dnn|fft|file|pti|rand|solver|sparse|tensor)|nccl|nvtx|runtime",
    "libc": r"fuchsia|vxworks|windows|"
    r"unix/(aix|bsd/\w+bsdlike|haiku|hurd|newlib|nto|solarish|linux_like/android)",
    "linux-raw-sys": r"(?!aarch64|x86_64)\w+/",
    "naga": r"back/[gh]lsl|front/(glsl|spv)",
    "rustfft": r"wasm_simd",
    "sysinfo": r"windows",
    "wgpu": r"backend/webgpu|documentation/images",
    "wgpu-hal": r"dx12|gles",
    "zerocopy-derive": r"output_tests",
}
INCLUDED = re.compile(r'(?:include(?:_str|_bytes)?!\(\s*|path = )"([^"]+)"')
CONFIG = """[source.crates-io]
replace-with = "vendor"

[source.vendor]
directory = "vendor"
"""


def without_tables(manifest: str, names: str) -> str:
    """Drops the TOML tables whose names match the pattern."""
    return re.sub(rf"^\[(?:{names})\]\n(?:(?!\[).*\n)*", "", manifest, flags=re.MULTILINE)


def copy_members(members: list[Path], workspace: Path) -> None:
    """Our own crates, without their tests or what only those depend on."""
    for member in members:
        copy = workspace / member.relative_to(ROOT)
        shutil.copytree(member, copy, ignore=shutil.ignore_patterns("tests", "examples", "emulator", ".*"))
        # CRAN takes no machine code. Without it, the driver compiles the PTX.
        for cubin in copy.rglob("*.cubin.gz"):
            cubin.write_bytes(b"")
        manifest = copy / "Cargo.toml"
        manifest.write_text(without_tables(manifest.read_text(), r".*dev-dependencies|\[(?:test|example)\]"))
    for name in ("Cargo.lock", "LICENSE"):
        shutil.copy2(ROOT / name, workspace)
    root = without_tables((ROOT / "Cargo.toml").read_text(), r"profile\.dev.*")
    root = re.sub(r"^(default-)?members = .*", r'\1members = ["bindings/r/rust"]', root, flags=re.MULTILINE)
    (workspace / "Cargo.toml").write_text(root)


def files_to_build(crate: Path, name: str) -> set[Path]:
    """The sources and notices, and any other file that a source includes, such as a README in its docs."""
    files = {file.relative_to(crate) for file in crate.rglob("*") if file.is_file()}
    unused = re.compile(f"src/({UNUSED_MODULES.get(name, '$')})")
    library = {file for file in files if file.parts[0] not in UNBUILT and not unused.match(file.as_posix())}
    # A macro may put together the name of a file beside the sources.
    sources = {file for file in library if file.parts[0] == "src" or file.suffix in (".rs", ".c", ".h")}
    texts = ((crate / file).read_text("utf-8", "replace") for file in sources)
    included = {Path(path).name for text in texts for path in INCLUDED.findall(text)}
    return {
        crate / file for file in files if file in sources or file.name in included or is_notice(crate / file)
    }


def trim(crate: Path, built: set[str]) -> None:
    """Cargo reads the manifest of every crate in the lock file, even of one that is not among the `built`."""
    manifest, checksums = crate / "Cargo.toml", crate / ".cargo-checksum.json"
    package = tomllib.loads(manifest.read_text("utf-8"))["package"]
    is_built = title(package) in built
    kept = {manifest, checksums} | (files_to_build(crate, package["name"]) if is_built else set())
    for path in sorted(crate.rglob("*"), reverse=True):
        if path.is_file() and path not in kept:
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    if not is_built:
        (crate / "src").mkdir()
        (crate / "src/lib.rs").write_text('compile_error!("nearfold builds on Linux and macOS only");\n')
    # The crate's own checksum ties it to the lock file. Those of its files would not compress.
    checksums.write_text(json.dumps({"files": {}, "package": json.loads(checksums.read_text())["package"]}))


def main(workspace: Path, copyrights: Path) -> None:
    targets = [f"--target={target}" for target in TARGETS]
    packages = dependencies("--package", "nearfold-r", "--edges", "normal,build", *targets)
    ours = [Path(package["manifest_path"]).parent for package in packages if package["source"] is None]
    copy_members(ours, workspace)
    # This drops the other members' crates from the lock file, and keeps the versions of the rest.
    cargo("vendor", "--quiet", "--respect-source-config", workspace=workspace)
    built = set(map(title, packages))
    for crate in (workspace / "vendor").iterdir():
        trim(crate, built)
    (workspace / ".cargo").mkdir()
    (workspace / ".cargo/config.toml").write_text(CONFIG)
    copyrights.write_text(notices(packages), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
