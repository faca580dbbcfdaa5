"""Compile the CUDA kernels to the PTX and machine code that are committed in crates/nearfold-cuda/generated.

Run it with a Python that has the dependency group `ptx` installed. Each NAME.cu gives NAME.ptx for
compute capability 7.5, and also NAME.sm80.ptx if it holds the line "// Also built for compute_80." The
folder sm_CHIP holds NAME.cubin.gz, assembled for that chip.
"""

import argparse
import ctypes
import gzip
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "crates" / "nearfold-cuda" / "kernels"
GENERATED = KERNELS.with_name("generated")
VARIANT_MARK = b"// Also built for compute_80."
# As in src/runtime/module.rs. Code for a chip also runs on later ones of its generation.
CHIPS = (75, 80, 86, 90, 100, 120)


def package_file(package: str, path: str) -> str:
    return str(distribution(package).locate_file(path))


def load_nvrtc() -> ctypes.CDLL:
    def load(name: str) -> ctypes.CDLL:
        return ctypes.CDLL(package_file("nvidia-cuda-nvrtc-cu12", f"nvidia/cuda_nvrtc/lib/{name}"))

    # NVRTC looks for this library by name alone, and finds it only if it is already loaded.
    load("libnvrtc-builtins.so.12.0")
    return load("libnvrtc.so.12")


def read_output(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, kind: str) -> str:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{kind}")(program, text)
    return text.value.decode()


def compile_ptx(nvrtc: ctypes.CDLL, source: Path, capability: int) -> str:
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    options = [f"--gpu-architecture=compute_{capability}".encode(), b"--std=c++17", b"-I" + bytes(KERNELS)]
    # Otherwise a generic lambda counts as host code.
    options.append(b"--device-as-default-execution-space")
    failed = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    log = read_output(nvrtc, program, "ProgramLog").strip()
    if failed or log:
        sys.exit(f"{source.name} does not compile cleanly:\n{log}")
    lines = (line.strip() for line in read_output(nvrtc, program, "PTX").splitlines())
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    code = "".join(f"{line}\n" for line in lines if line and not line.startswith("//"))
    return f"// Generated from {source.name} by scripts/ptx.py.\n{code}"


def assemble(name: str, chip: int, *, verbose: bool = False) -> bytes:
    variant = GENERATED / f"{name}.sm80.ptx"
    ptx = variant if chip >= 80 and variant.exists() else GENERATED / f"{name}.ptx"
    ptxas = package_file("nvidia-cuda-nvcc-cu12", "nvidia/cuda_nvcc/bin/ptxas")
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder) / "cubin"
        command = [ptxas, f"--gpu-name=sm_{chip}", "--output-file", str(cubin), str(ptx)]
        # It warns of launch bounds that a smaller chip cannot meet, and ignores them as intended.
        subprocess.run([*command, "--verbose" if verbose else "--disable-warnings"], check=True)
        return cubin.read_bytes()


def compile_all(sources: list[Path]) -> dict[Path, bytes]:
    nvrtc, files = load_nvrtc(), {}
    for source in sources:
        files[GENERATED / f"{source.stem}.ptx"] = compile_ptx(nvrtc, source, 75).encode()
        if VARIANT_MARK in source.read_bytes():
            files[GENERATED / f"{source.stem}.sm80.ptx"] = compile_ptx(nvrtc, source, 80).encode()
    return files


def assemble_all(sources: list[Path]) -> dict[Path, bytes]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {
            GENERATED / f"sm_{chip}" / f"{source.stem}.cubin.gz": pool.submit(assemble, source.stem, chip)
            for source in sources
            for chip in CHIPS
        }
    return {path: job.result() for path, job in jobs.items()}


def content(path: Path) -> bytes | None:
    """Unpacked, since compressors differ."""
    if not path.exists():
        return None
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def refresh(pattern: str, fresh: dict[Path, bytes], *, write: bool) -> list[Path]:
    """Returns the files of this kind that were stale, missing or without a source."""
    stale = [path for path in sorted({*fresh, *GENERATED.glob(pattern)}) if content(path) != fresh.get(path)]
    for path in stale if write else []:
        if path in fresh:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(gzip.compress(fresh[path], mtime=0) if path.suffix == ".gz" else fresh[path])
        else:
            path.unlink()
    return stale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if anything is stale")
    parser.add_argument("--resources", nargs=2, metavar=("NAME", "CHIP"), help="print registers and spills")
    arguments = parser.parse_args()

    sources, write = sorted(KERNELS.glob("*.cu")), not arguments.check
    stale = refresh("*.ptx", compile_all(sources), write=write)
    stale += refresh("*/*.cubin.gz", assemble_all(sources), write=write)
    if arguments.resources:
        assemble(arguments.resources[0], int(arguments.resources[1]), verbose=True)
    if stale and arguments.check:
        sys.exit("\n".join(f"{path.relative_to(GENERATED)} is stale: run scripts/ptx.py" for path in stale))


if __name__ == "__main__":
    main()
