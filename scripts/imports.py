"""Fails if the files of a Rust crate or a Python package import each other in a circle.

An import through `lib.rs`, `mod.rs` or `__init__.py` is an import of that file. Unit tests do not count.
"""

import argparse
import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Such as ("crate", "search", "Index").
RustPath = tuple[str, ...]
# For each file, the files that it imports.
Imports = dict[Path, set[Path]]

USE = re.compile(r"^[ \t]*(?:pub(?:\([\w: ]+\))? )?use ([^;]+);", re.MULTILINE)
QUALIFIED_NAME = re.compile(r"(?<![\w:$])\w+(?:::\w+)+")
# Comments, and an inline module's import of the file that it is in.
NOT_IMPORTS = re.compile(r"//.*|^[ \t]+use super::\*;", re.MULTILINE)
UNIT_TESTS = re.compile(r"#\[cfg\((?:all\()?test.*\]\nmod \w+ \{")


def paths_in_use(tree: str) -> Iterator[RustPath]:
    """`a::{b, c::d}` gives `a::b` and `a::c::d`."""
    prefixes: list[RustPath] = [()]
    path: RustPath = ()
    for token in re.findall(r"\w+(?: as \w+)?|[*{},]", tree + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token not in "},":
            path += (token.partition(" as ")[0],)
            continue
        elif path:
            yield prefixes[-1] + path
        if token == "}":
            prefixes.pop()
        path = ()


def resolve(modules: dict[RustPath, Path], module: RustPath, path: RustPath) -> Path:
    """The last file that `path` passes through, starting in `module`."""
    for name in path:
        inner = {"crate": (), "super": module[:-1], "self": module}.get(name, (*module, name))
        if inner not in modules:
            break
        module = inner
    return modules[module]


def rust_imports(source: Path) -> Imports:
    parts = {file: file.relative_to(source).with_suffix("").parts for file in source.rglob("*.rs")}
    modules = {path[:-1] if path[-1] in ("lib", "mod") else path: file for file, path in parts.items()}
    imports = {}
    for module, file in modules.items():
        code = NOT_IMPORTS.sub("", UNIT_TESTS.split(file.read_text("utf-8"))[0])
        paths = [path for tree in USE.findall(code) for path in paths_in_use(tree)]
        paths += [tuple(name.split("::")) for name in QUALIFIED_NAME.findall(USE.sub("", code))]
        imports[file] = {resolve(modules, module, path) for path in paths} - {file}
    return imports


def imported_names(node: ast.AST, package: Path) -> list[str]:
    """In full, such as `nearfold._tsne.TSNE`."""
    if isinstance(node, ast.ImportFrom):
        prefix = [package.name] * bool(node.level) + ([node.module] if node.module else [])
        return [".".join([*prefix, alias.name]) for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def python_imports(package: Path) -> Imports:
    imports: Imports = {file: set() for file in package.glob("*.py")}
    for file, found in imports.items():
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            for top, module, *_ in (f"{name}.__init__".split(".") for name in imported_names(node, package)):
                # The pattern also finds the .pyi of an extension module.
                sibling = min(package.glob(f"{module}.py*"), default=package / "__init__.py")
                if top == package.name and sibling in imports and sibling != file:
                    found.add(sibling)
    return imports


def circles(imports: Imports) -> Iterator[list[Path]]:
    """By breadth-first search, a shortest circle through each file that is in no earlier one."""
    shown: set[Path] = set()
    for first in sorted(imports):
        chains = [] if first in shown else [[first]]
        seen: set[Path] = set()
        for chain in chains:
            if first in imports[chain[-1]]:
                shown.update(chain)
                yield [*chain, first]
                break
            chains += [[*chain, file] for file in sorted(imports[chain[-1]] - seen)]
            seen |= imports[chain[-1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each holds crates or packages, at any depth")
    problems = []
    for root in parser.parse_args().folders:
        found = {file.parent: rust_imports(file.parent) for file in root.rglob("lib.rs")}
        found |= {file.parent: python_imports(file.parent) for file in root.rglob("__init__.py")}
        if not found:
            problems.append(f"{root} holds no crate or package")
        for folder, imports in sorted(found.items()):
            for circle in circles(imports):
                problems.append(f"{folder}: " + " -> ".join(str(file.relative_to(folder)) for file in circle))
    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
