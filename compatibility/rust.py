"""The `nearfold` crate's items and signatures, as rustdoc shows them to a crate that depends on it.

Its pages need only stable Rust. They leave out hidden items, and take in those that inner crates define.
"""

import html
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .build import artifacts, output

# The other automatic traits, and the blanket implementations, vary with Rust and the dependencies.
AUTOMATIC = re.compile(r"impl\S* (Send|Sync) for ")


def lines() -> Iterator[str]:
    library = artifacts()["nearfold", "lib"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "api.rs").write_text("#[doc(inline)]\npub use nearfold::*;\n")
        linked = ["--extern", f"nearfold={library}", "-L", f"dependency={library.parent / 'deps'}"]
        output("rustdoc", "--edition=2024", *linked, "--out-dir", folder, folder / "api.rs")
        for page in (folder / "api").rglob("*.*.html"):
            item = "::".join([*page.parent.relative_to(folder / "api").parts, page.name.split(".")[1]])
            yield from (f"{item}: {line}" for line in promises(page.read_text(encoding="utf-8")))


def promises(page: str) -> Iterator[str]:
    yield from declaration(code(re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.S)[0]))
    own, _, automatic = page.partition('id="blanket-implementations"')[0].partition(
        'id="synthetic-implementations"'
    )
    inherent, _, traits = own.partition('id="trait-implementations"')
    yield from headers(inherent.partition('id="implementations"')[2], 4)
    yield from headers(inherent.partition('id="implementors"')[2], 3)
    yield from (line for line in headers(traits, 3) if "StructuralPartialEq" not in line)
    yield from (line for line in headers(traits, 4) if line.startswith("type "))
    yield from filter(AUTOMATIC.match, headers(automatic, 3))


def declaration(text: str) -> list[str]:
    """One line, since a new member would break users; or a line for each, where the type allows for more."""
    head, _, body = text.partition(" { ")
    if "#[non_exhaustive]" not in head and "/* private fields */" not in body:
        return [text]
    members = re.findall(r"(?:\{.*?\}|\(.*?\)|<.*?>|[^,])+", body.removesuffix(" }"))
    return [head, *(member.strip() for member in members if "/*" not in member)]


def headers(markup: str, level: int) -> list[str]:
    return [code(found) for found in re.findall(rf'<h{level} class="code-header">(.*?)</h', markup, re.S)]


def code(markup: str) -> str:
    """The text on one line, without the names of parameters, which no caller sees."""
    text = re.sub(r"<summary.*?</summary>", "", markup).replace("<div", " <div").replace("</div>", " ")
    text = " ".join(html.unescape(re.sub(r"<.*?>", "", text)).split())
    text = re.sub(r",(?= [)}]|$)", "", text).replace("( ", "(").replace(" )", ")")
    return re.sub(r"(\(|, )[a-z_0-9]+: ", r"\1", text) if "fn " in text else text
