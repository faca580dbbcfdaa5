"""`imports.py`, on small crates and packages."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[1] / "imports.py"
CLEAN = {
    "src/lib.rs": "mod a;\nmod b;\npub use a::A;\n",
    "src/a.rs": "use crate::b::{self, c::C};\npub struct A;\n",
    "src/b/mod.rs": "pub mod c;\npub use c::C;\n",
    "src/b/c.rs": "// Not crate::a::A.\npub struct C;\n#[cfg(test)]\nmod tests {\n    use crate::a::A;\n}\n",
    "package/__init__.py": "from .a import A\n",
    "package/a.py": "from . import b\n",
    "package/b.py": "from other.a import A\n",
}


def check(folder: Path, files: dict[str, str]) -> tuple[int, str]:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    done = subprocess.run([sys.executable, SCRIPT, "."], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stderr.strip()


def test_a_clean_tree_passes(tmp_path: Path) -> None:
    assert check(tmp_path, CLEAN) == (0, "")


def test_a_folder_without_code_fails(tmp_path: Path) -> None:
    assert check(tmp_path, {}) == (1, ". holds no crate or package")


@pytest.mark.parametrize(
    ("file", "text", "circle"),
    [
        ("src/b/c.rs", "use crate::{a::A, b::c};", "src: a.rs -> b/c.rs -> a.rs"),
        ("src/b/c.rs", "fn f(_: super::super::a::A) {}", "src: a.rs -> b/c.rs -> a.rs"),
        ("src/b/c.rs", "use crate::a as first;", "src: a.rs -> b/c.rs -> a.rs"),
        ("src/b/c.rs", "use crate::A;", "src: a.rs -> b/c.rs -> lib.rs -> a.rs"),
        ("src/b/c.rs", "use super::*;", "src: b/c.rs -> b/mod.rs -> b/c.rs"),
        ("package/b.py", "def f():\n    from package.a import A", "package: a.py -> b.py -> a.py"),
        ("package/b.py", "import package.a", "package: a.py -> b.py -> a.py"),
        ("package/b.py", "from . import A", "package: __init__.py -> a.py -> b.py -> __init__.py"),
    ],
)
def test_a_circle_is_found(tmp_path: Path, file: str, text: str, circle: str) -> None:
    status, printed = check(tmp_path, CLEAN | {file: text})
    assert (status, printed.splitlines()[0]) == (1, circle)
