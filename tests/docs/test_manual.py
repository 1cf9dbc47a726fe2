"""The manual's links, commands and make targets exist, and so do the pages that the source names."""

import re
import shlex
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest
import typer.main
from markdown_it import MarkdownIt

from cgrdqn_cli.main import app
from support.running import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "models/README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]
SOURCE_FOLDERS = ("benchmarks", "cli", "core", "deploy", "examples", "models", "service", "sim_drones")
SOURCE_SUFFIXES = {".cfg", ".html", ".js", ".lua", ".py", ".toml", ".yml"}
CGRDQN = typer.main.get_command(app)


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def tokens(page):
    return [token for block in blocks(page) for token in (block, *(block.children or ()))]


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    return [target for target in targets if target and not urlsplit(target).scheme]


def anchors(page):
    """Each heading's anchor, as GitHub makes it."""
    found = set()
    for opening, heading in zip(blocks(page), blocks(page)[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in heading.children)
            anchor = stem = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{stem}-{repeats}"
            found.add(anchor)
    return found


def destination(page, link):
    path = unquote(urlsplit(link).path)
    return (page.parent / path).resolve() if path else page


def broken_links(page):
    def resolves(link):
        target, anchor = destination(page, link), urlsplit(link).fragment
        return target.exists() and (not anchor or anchor in anchors(target))

    return [link for link in links(page) if not resolves(link)]


def calls(page, program):
    """The arguments of each call of `program` in the page's code, inline or in blocks."""
    code = [token.content for token in tokens(page) if token.type in {"code_inline", "code_block", "fence"}]
    call = re.compile(rf"(?:^|[|;&(]) *(?:\w+=\S+ +)*{program} +([^|;&)\n]*)", re.MULTILINE)
    found = (line for text in code for line in call.findall(text.replace("\\\n", " ")))
    return [shlex.split(line, comments=True) for line in found]


def unknown_words(arguments):
    """The subcommand or options that `cgrdqn` would not know."""
    command, words = CGRDQN, list(arguments)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        if (name := words.pop(0)) not in command.commands:
            return [name]
        command = command.commands[name]
    known = {
        "--help",
        *(name for option in command.params for name in (*option.opts, *option.secondary_opts)),
    }
    return [word for word in words if word.startswith("--") and word.partition("=")[0] not in known]


def unknown_commands(page):
    return [word for arguments in calls(page, "cgrdqn") for word in unknown_words(arguments)]


def unknown_targets(page):
    known = re.findall(r"^([\w-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    return [word for words in calls(page, "make") for word in words if "=" not in word and word not in known]


def missing_scripts(page):
    """The tests, benchmarks and examples that the page runs but the repository lacks."""
    words = [word for program in ("pytest", "python") for call in calls(page, program) for word in call[:1]]
    return [word for word in words if "/" in word and not (ROOT / word).exists()]


def missing_pages(source):
    named = re.findall(r"\bdocs/[\w/-]+\.\w+", source.read_text(encoding="utf-8"))
    return [name for name in named if not (ROOT / name).exists()]


@pytest.mark.parametrize("faults", [broken_links, unknown_commands, unknown_targets, missing_scripts])
def test_the_manual_names_only_what_exists(faults):
    assert {str(page.relative_to(ROOT)): found for page in PAGES if (found := faults(page))} == {}


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {destination(readme, link) for link in links(readme)} == set()


def test_the_source_names_only_pages_that_exist():
    files = [*ROOT.iterdir(), *(file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*"))]
    sources = [file for file in files if file.suffix in SOURCE_SUFFIXES and "vendor" not in file.parts]
    assert ROOT / "deploy/haproxy.cfg" in sources
    assert {str(file.relative_to(ROOT)): found for file in sources if (found := missing_pages(file))} == {}


@pytest.mark.parametrize(
    ("faults", "text", "expected"),
    [
        (broken_links, "[a](page.md) [b](gone.md) ![c](gone.png)", ["gone.md", "gone.png"]),
        (broken_links, "# A `b`'s\n# A bs\n[a](#a-bs) [b](page.md#a-bs-1) [c](#a-bs-2)", ["#a-bs-2"]),
        (broken_links, "| a |\n| - |\n| [a](page.md#gone) |", ["page.md#gone"]),
        (unknown_commands, "`cgrdqn demo`, `cgrdqn\nfly` and `cgrdqn token burn`", ["fly", "burn"]),
        (unknown_commands, "    cgrdqn demo --slots=3 \\\n  \t--wings 2  # --tail", ["--wings"]),
        (unknown_commands, "```sh\ncat x | A=1 cgrdqn token list --json --slots 3\n```", ["--slots"]),
        (unknown_targets, "`make test ARGS=-q`, or\n\n    make tea  # first", ["tea"]),
        (missing_scripts, "`pytest tests/docs`, `python benchmarks/gone.py x`", ["benchmarks/gone.py"]),
        (missing_pages, "See docs/design/method.md and docs/method.md.", ["docs/method.md"]),
    ],
)
def test_each_check_finds_a_planted_fault(faults, text, expected, tmp_path):
    (tmp_path / "page.md").write_text(text)
    assert faults(tmp_path / "page.md") == expected
