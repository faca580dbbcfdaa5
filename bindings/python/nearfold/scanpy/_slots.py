"""The places in an AnnData that a call reads and writes, as `use`, `out` and the older keywords name them."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from nearfold._anndata import in_memory

from ._settings import is_scanpy_2, require_at_most_one

AnnData: TypeAlias = Any
#: An accessor of anndata, such as `A.obsm["pca"]`, or its text, such as "obsm.pca".
Accessor: TypeAlias = Any


class Slot(NamedTuple):
    part: str
    key: str = ""

    def __str__(self) -> str:
        return "X" if self == X else f"{self.part}[{self.key!r}]"


X = Slot("X")
Results: TypeAlias = dict[Slot, Any]


def as_slot(accessor: Accessor, parameter: str, *parts: str) -> Slot:
    """`parts` are those of an AnnData that the parameter may point to."""
    kinds = {kind.__name__ for kind in type(accessor).__mro__}
    slot = Slot("")
    if isinstance(accessor, str):
        slot = Slot(*accessor.split(".", 1))
    elif "LayerAcc" in kinds:
        slot = X if accessor.k is None else Slot("layers", accessor.k)
    elif kinds & {"MultiAcc", "GraphAcc"}:
        slot = Slot(accessor.dim + ("m" if "MultiAcc" in kinds else "p"), accessor.k)
    elif "AdRef" in kinds and type(accessor.acc).__name__ == "MetaAcc":
        slot = Slot(accessor.acc.dim, accessor.idx)
    if slot.part not in parts or (slot.part == "X") == bool(slot.key):
        examples = " or ".join("'X'" if part == "X" else f"'{part}.KEY'" for part in parts)
        raise ValueError(f"{parameter} is {accessor!r}, but it must be {examples}, or such an accessor")
    return slot


def key_or_slot(adata: AnnData, name: Accessor, parameter: str, *parts: str) -> Slot:
    """For the older keywords, whose text is a key of the first of the `parts`."""
    if isinstance(name, str) and (name in getattr(adata, parts[0]) or name.partition(".")[0] not in parts):
        return Slot(parts[0], name)
    return as_slot(name, parameter, *parts)


def stored(adata: AnnData, slot: Slot, parameter: str) -> Any:
    """The value as it is held, which may be on disk."""
    if slot == X:
        if adata.X is None:
            raise ValueError("the AnnData has no X; name a layer or a key of obsm")
        return adata.X
    if slot.key not in (part := getattr(adata, slot.part)):
        keys = [key for key in part if key is not None]
        raise ValueError(f"{parameter} names {slot.key!r}, but {slot.part} has only {keys}")
    return part[slot.key]


def read(adata: AnnData, slot: Slot, parameter: str) -> Any:
    return in_memory(stored(adata, slot, parameter))


def is_default(out: Any, key_added: str | None, copy: bool) -> bool:
    """Whether `out` names no place. Refuses the older keywords that contradict it."""
    require_at_most_one(out=None if out is False else out, key_added=key_added)
    if out is True and copy:
        raise ValueError("out=True returns the result, so it does not go with copy")
    return isinstance(out, bool)


def embedding_slots(name: str, out: Any, key_added: str | None, copy: bool) -> tuple[Slot, Slot]:
    """Where an embedding such as "umap" goes, and where its parameters go."""
    key = key_added if is_default(out, key_added, copy) else as_slot(out, "out", "obsm").key
    return Slot("obsm", key or (name if is_scanpy_2() else f"X_{name}")), Slot("uns", key or name)


def named_slots(out: Mapping[str, Accessor], **parts: str) -> dict[str, Slot]:
    """`out` as a mapping. `parts` has the part for each output, of which the first is required."""
    first = next(iter(parts))
    if first not in out or not set(out) <= set(parts):
        raise ValueError(f"out names {list(out)}, but it needs {first!r}, and may have only {list(parts)}")
    slots = {name: as_slot(accessor, "out", parts[name]) for name, accessor in out.items()}
    if len(set(slots.values())) < len(slots):
        raise ValueError("out sends two results to one place")
    return slots


def write(adata: AnnData, results: Results, copy: bool) -> AnnData:
    """The last step of a call, so that an error changes nothing. Gives the AnnData that was filled."""
    if copy:
        adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    elif adata.is_view and adata.isbacked:
        raise ValueError("a view of a backed AnnData cannot be changed; pass copy=True")
    for slot, value in results.items():
        getattr(adata, slot.part)[slot.key] = value
    return adata
