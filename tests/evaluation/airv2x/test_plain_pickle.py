import pickle
from collections import OrderedDict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cgrdqn.errors import InputError
from cgrdqn.evaluation.airv2x import plain_pickle
from cgrdqn.evaluation.airv2x.plain_pickle import load_plain

GRID = np.arange(6.0).reshape(2, 3)
PLAIN = {
    "text": ["é", b"\x00\xff", b"", None, True, (), (1,), (1, 2, 3, 4), -(10**30), 2.5, {1, "a"}],
    np.int64(7): OrderedDict(a=np.float32(1.5), b=np.str_("drone")),
    "arrays": [GRID, GRID, GRID.T, GRID[:, ::2], GRID.astype(">i2"), GRID > 2, np.zeros((0, 3)), np.array(4)],
}
REBUILD = GRID.__reduce__()[0]


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("pickles") / "objects.pkl"

    def written_and_loaded(content):
        path.write_bytes(content)
        return load_plain(path)

    return written_and_loaded


@pytest.mark.parametrize("protocol", range(6))
def test_plain_data_and_arrays_come_back(load, protocol):
    np.testing.assert_equal(load(pickle.dumps(PLAIN, protocol)), PLAIN)


def test_numpy_1_named_its_modules_otherwise(load):
    assert load(pickle.dumps(GRID, 3).replace(b"numpy._core", b"numpy.core")).tolist() == GRID.tolist()


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_nothing_that_a_pickle_names_is_run(load, tmp_path, protocol):
    with pytest.raises(InputError, match=r"objects\.pkl: refused.*it names '_?io\.open'"):
        load(pickle.dumps({"a": Calls(open, (str(tmp_path / "made"), "w"))}, protocol))
    assert not (tmp_path / "made").exists()


def doubled(depth):
    return b"\x80\x04)" + b"q\x00h\x00\x86" * depth


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (pickle.dumps(np.array([{}, 1])), "type 'O8'"),
        (pickle.dumps(np.zeros(2, [("a", "O")])), "type 'V8'"),
        (pickle.dumps(Calls(np.load, ("x",))), "names 'numpy.load'"),
        (pickle.dumps(Calls(np.ndarray, ((10**12,),))), "new ndarray"),
        (pickle.dumps(Calls(bytes, (10**12,))), "new bytes"),
        (pickle.dumps(Calls(REBUILD, (np.ndarray, (10**12,), b"b"))), "new array"),
        (
            pickle.dumps(Calls(REBUILD, (np.ndarray, (0,), b"b"), (1, (10**12,), GRID.dtype, False, b"1"))),
            "comes with 1 bytes",
        ),
        (b"(ios\nsystem\n.", "instruction INST"),
        (b"\x80\x04\x82\x01.", "instruction EXT1"),
        (b"\x80\x04\x8e" + (10**12).to_bytes(8, "little") + b".", "truncated"),
        (b"}" + doubled(80) + b"Ns.", "a key that"),
        (pickle.dumps(PLAIN)[:-9], "truncated"),
        (b"", "not a pickle"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_anything_else_is_refused(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_a_far_memo_slot_takes_no_room(load):
    assert load(b"\x80\x04K\x07r\xff\xff\xff\xff.") == 7


def test_work_and_size_are_bounded(load, monkeypatch):
    state = (1, (10**6,), np.dtype("u1"), False, bytes(10**6))
    with pytest.raises(InputError, match="unfolds to more than 64 MB"):
        load(pickle.dumps([Calls(REBUILD, (np.ndarray, (0,), b"b"), state) for _ in range(70)]))
    monkeypatch.setattr(plain_pickle, "MAX_INSTRUCTIONS", 100)
    with pytest.raises(InputError, match="more than 100 instructions"):
        load(pickle.dumps([None] * 100))


@given(st.sampled_from([0, 2, 5]), st.integers(0, 700), st.integers(0, 255))
def test_damage_gives_data_or_a_refusal(load, protocol, at, junk):
    content, message = bytearray(pickle.dumps(PLAIN, protocol)), ""
    content[at] = junk
    try:
        load(content)
    except InputError as error:
        message = str(error)
    assert message.isprintable()
