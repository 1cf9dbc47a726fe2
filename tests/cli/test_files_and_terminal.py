"""Files on a full disk, TOML that would take much memory, and escape codes in users' text."""

import json
import logging
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from rich.table import Table

from cgrdqn.bridge.mavlink.profiles import load_profile
from cgrdqn.errors import InputError
from cgrdqn.evaluation.lab import Lab
from cgrdqn.files import parse_toml, write_whole
from cgrdqn.scheduling.snapshot import load_snapshot
from cgrdqn.sizing import folder
from cgrdqn.world.scenario import load_scenario
from cgrdqn_cli import main, options, terminal
from cgrdqn_service.auth.admin_token import admin_token

CODES = "\x1b]0;x\x07\x9b2J\r\u202e"
SHOWN = r"\x1b]0;x\x07\x9b2J\r\u202e"


@contextmanager
def room_for(size):
    """Fail any write past `size` bytes into a file, as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_first_start_on_a_full_disk_leaves_nothing_and_an_empty_token_is_replaced(tmp_path, monkeypatch):
    monkeypatch.delenv("CGRDQN_ADMIN_TOKEN", raising=False)
    with pytest.raises(InputError, match="admin-token: File too large"), room_for(9):
        admin_token(tmp_path)
    assert not list(tmp_path.iterdir())
    (path := tmp_path / "admin-token").touch(0o644)
    with ThreadPoolExecutor(8) as threads:
        (token,) = set(threads.map(admin_token, [tmp_path] * 8))
    assert (len(token), path.read_text(), path.stat().st_mode & 0o777) == (43, token + "\n", 0o600)


def test_a_failed_write_leaves_every_earlier_file_as_it_was(tmp_path):
    folder.write(tmp_path, dict.fromkeys(folder.NAMES, b"old"), force=False)
    with pytest.raises(InputError, match=folder.PLOT), room_for(9):
        folder.write(tmp_path, {folder.REPORT: b"new", folder.PLOT: bytes(99)}, force=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(
        folder.NAMES, b"old"
    )


def test_a_replaced_file_keeps_its_links_and_its_mode(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_whole(tmp_path / "link", "é")
    assert ((tmp_path / "real").read_bytes(), (tmp_path / "real").stat().st_mode & 0o777) == (
        b"\xc3\xa9",
        0o600,
    )


def test_experiments_resume_after_a_line_that_was_cut_short(tmp_path):
    (log := tmp_path / "episodes.jsonl").write_text('["a", {}]\n["b", {"ret')
    Lab(tmp_path, 1, 1, None, print)
    assert log.read_text() == '["a", {}]\n'


@pytest.mark.parametrize(
    "load", [load_scenario, lambda name: load_profile(name, None)], ids=["scenario", "profile"]
)
@pytest.mark.parametrize(
    "place", ["{} = 1", "[{}]", "[[{}]]", "x = {{ {} = 1 }}", "x = '''\"''' # '\n{} = 1"]
)
@pytest.mark.parametrize("part", ["a.", '"#" . ', "'.'\t."])
def test_a_long_dotted_key_is_refused_however_it_is_written(tmp_path, load, place, part):
    (tmp_path / "a.toml").write_text(place.format(part * 3_000 + "a"))
    with pytest.raises(InputError, match=r"a\.toml: a dotted key has over 16 parts"):
        load(str(tmp_path / "a.toml"))


@pytest.mark.parametrize(("line", "count"), [("k{}.a.b.c.d.e.f.g = 1", 20_000), ("[k{}]", 110_000)])
def test_too_many_tables_are_refused(line, count):
    with pytest.raises(InputError, match="100,000 keys and tables"):
        parse_toml("\n".join(map(line.format, range(count))))


def test_a_snapshot_of_too_many_keys_is_refused(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(dict.fromkeys(range(100_001))))
    with pytest.raises(InputError, match="over 100,000 keys"):
        load_snapshot(tmp_path / "a.json")


@pytest.mark.parametrize(
    "text", ["sites = [{}]", "drones = [{}]", "conditions.loss = [{}]", "conditions.weather = [{}]"]
)
def test_a_long_list_of_bad_values_is_refused_at_its_first(tmp_path, text):
    (tmp_path / "a.toml").write_text("format = 1\n" + text.format("-1, " * 5_000))
    with pytest.raises(InputError, match=r"\[0\]: [^;]*$"):
        load_scenario(str(tmp_path / "a.toml"))


def test_dots_in_text_comments_and_numbers_are_no_keys():
    dots = "a." * 99
    text = f'a.b = "\\"{dots}" # {dots}\nc = """\n"{dots}""""\nd = [{"1.5, " * 99}]'
    assert parse_toml(text) == {"a": {"b": f'"{dots}'}, "c": f'"{dots}"', "d": [1.5] * 99}


@pytest.mark.parametrize(
    ("words", "content"),
    [
        (
            ["plan", "a.json"],
            json.dumps({CODES: 1, "sites": [{"id": "s", "lat": 1, "lon": 1}], "drones": []}),
        ),
        (["evaluate", "--scenario", "a.json"], f"format = 1\n{json.dumps(CODES)} = 1"),
        (["plan", CODES], ""),
    ],
    ids=["a snapshot's key", "a scenario's key", "a file's name"],
)
def test_an_error_shows_escape_codes_as_text(tmp_path, monkeypatch, capsys, words, content):
    (tmp_path / "a.json").write_text(content)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["cgrdqn", *words])
    with pytest.raises(SystemExit):
        main.main()
    said = capsys.readouterr().err
    assert (SHOWN in said, set(said) & set("\x1b\x07\x9b\r\u202e")) == (True, set())


def test_whatever_is_printed_or_logged_shows_escape_codes_as_text(capsys, monkeypatch):
    table = Table(CODES, title=CODES, min_width=60)
    table.add_row(CODES)
    terminal.notes.print(CODES, table, sep="\n")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    monkeypatch.setattr(logging, "captureWarnings", bool)
    options.start_logs("text")
    logging.getLogger("test").error("%s\nforged", CODES, exc_info=ValueError(CODES))
    said = capsys.readouterr().err
    assert (said.count(SHOWN), "\x1b" in said, "\nforged" in said) == (6, False, False)
