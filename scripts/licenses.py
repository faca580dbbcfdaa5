"""Writes LICENSE-DEPENDENCIES: the notices of the crates that are linked on this platform."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE_NAME = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)", re.IGNORECASE)
PREFACE = "nearfold links these crates. Where one offers a choice of licences, it takes a permissive one."


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked"]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def main() -> None:
    # The Python package holds the command, so its crates are those of both.
    tree = cargo("tree", "--package", "nearfold-python", "--edges", "normal", "--prefix", "none")
    used = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    crates, users = [], defaultdict(list)
    for package in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        name = f"{package['name']} v{package['version']}"
        if name not in used or package["source"] is None:
            continue
        crates.append(f"{name}: {package['license']}, {package['repository'] or 'on crates.io'}")
        # Deeper ones belong to code that a crate bundles.
        for file in sorted(Path(package["manifest_path"]).parent.rglob("*")):
            if file.is_file() and NOTICE_NAME.match(file.name) and file.suffix != ".rs":
                users[file.read_text(encoding="utf-8", errors="replace").strip()].append(name)
    texts = [f"{'=' * 80}\n{', '.join(names)}\n\n{text}" for text, names in users.items()]
    parts = [PREFACE, "\n".join(crates), *texts]
    (ROOT / "LICENSE-DEPENDENCIES").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
