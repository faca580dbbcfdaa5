"""Finds the examples in the manual. `python3 blocks.py r` prints those in one language, as one script.

A fenced block is an example, unless it is `text` or the line above it is `<!-- not run: REASON -->`.
"""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

FENCE = re.compile(r" *(```+|~~~+)(.*)")
MARKER = re.compile(r" *<!-- not run: \w.* -->")


@dataclass
class Block:
    line: int
    language: str
    code: str


def examples(page: str) -> list[Block]:
    found, previous, lines = [], "", enumerate(page.splitlines(), 1)
    for number, line in lines:
        if opening := FENCE.fullmatch(line):
            fence, language, code = opening[1], opening[2].strip(), ""
            for _, inner in lines:
                if inner.strip() == fence:
                    break
                code += inner + "\n"
            else:
                raise ValueError(f"the block at line {number} never ends")
            if language != "text" and not MARKER.fullmatch(previous):
                found.append(Block(number, language, dedent(code)))
        previous = line
    return found


if __name__ == "__main__":
    blocks = [block for page in PAGES for block in examples(page.read_text("utf-8"))]
    script = "".join(block.code for block in blocks if block.language == sys.argv[1])
    print(script or sys.exit(f"the manual has no examples in {sys.argv[1]}"))
