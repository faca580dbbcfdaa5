"""The commands, arguments, flags, named values and defaults, as the help gives them."""

import re
from collections.abc import Iterator

from .build import nearfold


def lines() -> Iterator[str]:
    yield from command([])


def command(words: list[str]) -> Iterator[str]:
    name = " ".join(["nearfold", *words])
    text = nearfold(*words, "--help")
    usage = re.findall(r"^Usage: (.*)", text, re.M)[0]
    places = re.findall(r"[<\[][^>\]]+[>\]]", re.sub(r"\[OPTIONS\]|-\S+ <[^>]+>", "", usage))
    required = re.findall(r" (--\S+)", usage)
    required += [f"argument {place}" for place, shown in enumerate(places, 1) if shown[0] == "<"]
    # In one line, so that a further requirement is a change and not an addition.
    yield f"{name}: requires {', '.join(required) or 'nothing'}"
    for heading, body in re.findall(r"^(\w[^\n:]*):\n((?: .*\n|\n)*)", text, re.M):
        if heading == "Commands":
            for word in re.findall(r"^  (?!help )(\S+)", body, re.M):
                yield from command([*words, word])
            continue
        for entry in re.split(r"^ {2,6}(?=[-<\[])", body, flags=re.M)[1:]:
            yield from (f"{name} {line}" for line in argument(entry, places))


def argument(entry: str, places: list[str]) -> Iterator[str]:
    spelling, description = re.split(r"  |\n", entry, maxsplit=1)
    flags = re.findall(r"(?:^| )(--?[\w-]+)", spelling)
    name = flags[-1] if flags else f"argument {places.index(spelling.removesuffix('...')) + 1}"
    takes_value = not flags or "<" in spelling
    yield f"{name}: takes {'a value' if takes_value else 'no value'}"
    if "..." in spelling:
        yield f"{name}: takes several"
    yield from (f"{name}: is also {short}" for short in flags[:-1])
    notes = " ".join(description.split())
    yield from (f"{name}: reads {variable}" for variable in re.findall(r"\[env: (\w+)", notes))
    # A default in words is only a description.
    yield from (f"{name}: defaults to {value}" for value in re.findall(r"\[default: (\S+)\]", notes))
    for verb, pattern in [("accepts", r"\[possible values: (.*?)\]"), ("is also", r"\[alias\w*: (.*?)\]")]:
        for values in re.findall(pattern, notes):
            yield from (f"{name}: {verb} {value}" for value in values.split(", "))
    explained_values = re.findall(r"^ +- (\S+?):?(?: |$)", description, re.M)
    yield from (f"{name}: accepts {value}" for value in explained_values)
