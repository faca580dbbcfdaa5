"""Compile the CUDA kernels to the PTX that is committed in crates/nearfold-cuda/generated.

Run it with a Python that has the dependency group `ptx` installed. Each NAME.cu gives NAME.ptx for
compute capability 7.5, and also NAME.sm80.ptx if it holds the line "// Also built for compute_80."
"""

import argparse
import ctypes
import os
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "crates" / "nearfold-cuda" / "kernels"
GENERATED = KERNELS.with_name("generated")
VARIANT_MARK = b"// Also built for compute_80."
# The oldest supported chip, a common one, and the newest.
ASSEMBLED_FOR = (75, 89, 120)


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


def assembles(ptx: Path, capability: int, *, verbose: bool) -> bool:
    ptxas = package_file("nvidia-cuda-nvcc-cu12", "nvidia/cuda_nvcc/bin/ptxas")
    command = [ptxas, f"--gpu-name=sm_{capability}", "--output-file", os.devnull, str(ptx)]
    return subprocess.run(command + ["--verbose"] * verbose, check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="kernel files without .cu; all by default")
    parser.add_argument("--check", action="store_true", help="fail if PTX is stale or does not assemble")
    parser.add_argument("--resources", type=int, metavar="SM", help="print registers and spills on this chip")
    arguments = parser.parse_args()

    nvrtc = load_nvrtc()
    problems = []
    orphans = set() if arguments.names else set(GENERATED.glob("*.ptx"))
    for source in [KERNELS / f"{name}.cu" for name in arguments.names] or sorted(KERNELS.glob("*.cu")):
        outputs = {75: GENERATED / f"{source.stem}.ptx"}
        if VARIANT_MARK in source.read_bytes():
            outputs[80] = GENERATED / f"{source.stem}.sm80.ptx"
        for capability, output in outputs.items():
            orphans.discard(output)
            ptx = compile_ptx(nvrtc, source, capability)
            if output.exists() and output.read_text() == ptx:
                continue
            if arguments.check:
                problems.append(f"{output.name} is stale: run scripts/ptx.py")
            else:
                output.write_text(ptx)
        for chip in [arguments.resources] if arguments.resources else ASSEMBLED_FOR * arguments.check:
            loaded = outputs[max(capability for capability in outputs if capability <= chip)]
            if not assembles(loaded, chip, verbose=bool(arguments.resources)):
                problems.append(f"{loaded.name} does not assemble for sm_{chip}")
    problems += [f"{ptx.name} has no source: delete it" for ptx in sorted(orphans)]
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
