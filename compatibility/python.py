"""The Python package's public names, their parameters and defaults, and the attributes that a fit sets."""

import importlib.machinery
import importlib.util
import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .build import ROOT, artifacts

MODULES = ["nearfold", "nearfold.dask", "nearfold.scanpy"]


def lines() -> Iterator[str]:
    load_native_module()
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path
            yield from members(path, item) if isinstance(item, type) else parameters(path, item)


def load_native_module() -> None:
    """Lets the package be imported from its source, without installing it."""
    sys.path.insert(0, str(ROOT / "bindings" / "python"))
    name, file = "nearfold._native", str(artifacts()["nearfold_python", "cdylib"])
    loader = importlib.machinery.ExtensionFileLoader(name, file)
    spec = importlib.machinery.ModuleSpec(name, loader, origin=file)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(sys.modules[name])


def members(path: str, kind: type[Any]) -> Iterator[str]:
    if issubclass(kind, BaseException):
        yield from (f"{path}: extends {base.__name__}" for base in kind.__mro__[1:-2])
        return
    if issubclass(kind, tuple):
        # Callers unpack it, so a further field would break them.
        yield f"{path}: holds {', '.join(vars(kind)['_fields'])}"
    elif hasattr(kind, "fit"):
        yield from parameters(path, kind)
        fitted = kind().fit(np.random.default_rng(0).normal(size=(100, 4)))
        yield from (f"{path}.{name}" for name in vars(fitted) if name[0] != "_" and name[-1] == "_")
    else:
        yield from (f"{path}.{name}" for name in inspect.get_annotations(kind) if name[0] != "_")
    # What scikit-learn supplies is its own to keep.
    own = [base for base in kind.__mro__ if base.__module__.startswith("nearfold")]
    for name in {name for base in own for name in vars(base) if name[0] != "_"}:
        member = getattr(kind, name)
        if inspect.isfunction(member) and member.__module__.startswith("nearfold"):
            yield f"{path}.{name}"
            yield from parameters(f"{path}.{name}", member)
        elif isinstance(member, property):
            yield f"{path}.{name}"


def parameters(path: str, function: Callable[..., object]) -> Iterator[str]:
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    required = []
    for place, each in enumerate(given, 1):
        if each.kind is each.VAR_KEYWORD:
            yield from (f"{path}({name})" for name in keywords(function, each))
        elif each.kind is each.VAR_POSITIONAL:
            yield f"{path}(*)"
        else:
            optional = each.default is not each.empty
            required += [] if optional else [each.name]
            where = "" if each.kind is each.KEYWORD_ONLY else f" at {place}"
            yield f"{path}({each.name}{f'={each.default!r}' if optional else ''}){where}"
    yield f"{path}: requires {', '.join(required) or 'nothing'}"


def keywords(function: Callable[..., object], parameter: inspect.Parameter) -> list[str]:
    """The names that `**options: Unpack[...]` stands for."""
    annotation = parameter.annotation
    if isinstance(annotation, str):
        annotation = typing.get_type_hints(function)[parameter.name]
    if typing.get_origin(annotation) is not typing.Unpack:
        return ["**"]
    return list(typing.get_args(annotation)[0].__annotations__)
