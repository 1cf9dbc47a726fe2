"""Reads a pickle of plain data and NumPy arrays, and refuses any other.

`pickletools` parses the instructions and this module follows them, so nothing that a file names is ever
imported or called. `pickle.Unpickler` with a `find_class` is not enough: a few bytes can make it allocate
gigabytes, hash nested tuples for ever, or hand NumPy a forged type.
"""

import math
import pickletools
import re
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cgrdqn.errors import InputError, naming
from cgrdqn.files import read_bytes

MAX_PICKLE_BYTES = 32_000_000
MAX_INSTRUCTIONS = 1_000_000
_NAMES = {
    "collections.OrderedDict": "dict",
    "_codecs.encode": "bytes",
    **{f"{module}.{name}": name for module in ("builtins", "__builtin__") for name in ("set", "bytes")},
    "numpy.dtype": "dtype",
    "numpy.ndarray": "ndarray",
    **{
        f"numpy.{core}.{name}": meaning
        for core in ("core", "_core")
        for name, meaning in (
            ("multiarray._reconstruct", "array"),
            ("multiarray.scalar", "scalar"),
            ("numeric._frombuffer", "buffer"),
        )
    },
}
_PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f[248]|[US][1-9]\d{0,3}")
_LITERAL = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TUPLE_SIZES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}


@dataclass(frozen=True)
class _Name:
    meaning: str


@dataclass(eq=False)
class _Unbuilt:
    """An array, or a type with its code, whose state is still to come."""

    code: str | None = None
    memo_keys: list[int] = field(default_factory=list)


def load_plain(path: Path) -> Any:
    """Return the pickle's data. Parts may be shared or circular, so walk only as deep as you expect."""
    content = read_bytes(path, MAX_PICKLE_BYTES)
    try:
        with naming(path), warnings.catch_warnings(action="ignore"):  # About escapes in protocol 0's strings.
            return _Reader().read(content)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise InputError(f"{path}: not a pickle, or a truncated or damaged one") from None


class _Reader:
    def __init__(self) -> None:
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._made_bytes = 0

    def read(self, content: bytes) -> Any:
        for count, (instruction, argument, _) in enumerate(pickletools.genops(content)):
            if count >= MAX_INSTRUCTIONS:
                raise InputError(f"the pickle has more than {MAX_INSTRUCTIONS:,} instructions")
            self._follow(instruction.name, argument)
        return self._stack.pop()

    def _follow(self, name: str, argument: Any) -> None:
        stack = self._stack
        match name:
            case "MEMOIZE" | "BINPUT" | "LONG_BINPUT" | "PUT":
                key = len(self._memo) if argument is None else _key(argument)
                self._memo[key] = stack[-1]
                if isinstance(stack[-1], _Unbuilt):
                    stack[-1].memo_keys.append(key)
            case "BINGET" | "LONG_BINGET" | "GET":
                stack.append(self._memo[argument])
            case "MARK":
                self._marks.append(len(stack))
            case "APPEND" | "APPENDS":
                items = self._top(1) if name == "APPEND" else self._marked()
                list.extend(stack[-1], items)
            case "SETITEM" | "SETITEMS":
                items = self._top(2) if name == "SETITEM" else self._marked()
                dict.update(stack[-1], _pairs(items))
            case "ADDITEMS":
                items = self._marked()
                set.update(stack[-1], map(_key, items))
            case "BUILD":
                self._build(*self._top(2))
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                stack.append(self._value(name, argument))

    def _value(self, name: str, argument: Any) -> Any:
        match name:
            case _ if _LITERAL.fullmatch(name):
                return argument
            case _ if name in _CONSTANTS:
                return _CONSTANTS[name]
            case _ if name in _EMPTY:
                return _EMPTY[name]()
            case _ if name in _TUPLE_SIZES:
                return tuple(self._top(_TUPLE_SIZES[name]))
            case "TUPLE":
                return tuple(self._marked())
            case "LIST":
                return self._marked()
            case "DICT":
                return _pairs(self._marked())
            case "GLOBAL" | "STACK_GLOBAL":
                named = ".".join(argument.split(" ") if name == "GLOBAL" else self._top(2))
                if named not in _NAMES:
                    raise _not_plain(f"it names {named[:60]!r}")
                return _Name(_NAMES[named])
            case "REDUCE":
                return self._made(*self._top(2))
        raise _not_plain(f"it uses the instruction {name}")

    def _made(self, maker: _Name, arguments: Any) -> Any:
        match maker.meaning, arguments:
            case "dict", ():
                return {}
            case "bytes", ():
                return b""
            case "bytes", (str(text), "latin1"):
                self._spend(len(text))
                return text.encode("latin1")
            case "set", (list(items),):
                self._spend(64 * len(items))
                return set(map(_key, items))
            case "dtype", (str(code), _, _):
                if not _PLAIN_DTYPE.fullmatch(code):
                    raise _not_plain(f"it has an array of the type {code[:20]!r}")
                return _Unbuilt(code)
            case "array", (_Name("ndarray"), (0,), _):
                return _Unbuilt()
            case "scalar", (dtype, data):
                return self._array(data, dtype, (), "C").item()
            case "buffer", (data, dtype, shape, "C" | "F" as order):
                return self._array(data, dtype, shape, order)
        raise _not_plain(f"it asks for a new {maker.meaning} that the file does not hold")

    def _build(self, unbuilt: _Unbuilt, state: Any) -> None:
        built: object
        match unbuilt.code, state:
            case str(code), (_, "<" | ">" | "|" | "=" as order, None, None, None, *_):
                built = np.dtype(order + code)
            case None, (_, shape, dtype, bool(fortran), data):
                built = self._array(data, dtype, shape, "F" if fortran else "C")
            case _:
                raise _not_plain("it has an array of records")
        while unbuilt.memo_keys:
            self._memo[unbuilt.memo_keys.pop()] = built
        self._stack.append(built)

    def _array(self, data: Any, dtype: Any, shape: Any, order: Any) -> Any:
        if not isinstance(dtype, np.dtype) or len(shape) > 8 or not all(type(_key(n)) is int for n in shape):
            raise ValueError
        if math.prod(shape) * dtype.itemsize != len(data):
            raise InputError(f"an array of shape {tuple(shape)} comes with {len(data):,} bytes")
        self._spend(len(data))
        return np.frombuffer(data, dtype).reshape(shape, order=order)

    def _spend(self, size_bytes: int) -> None:
        """Count bytes created against the limit, since a pickle can reuse one piece any number of times."""
        self._made_bytes += size_bytes
        if self._made_bytes > 2 * MAX_PICKLE_BYTES:
            raise InputError(f"the pickle unfolds to more than {2 * MAX_PICKLE_BYTES // 10**6} MB")

    def _top(self, count: int) -> list[Any]:
        return [self._stack.pop() for _ in range(count)][::-1]

    def _marked(self) -> list[Any]:
        return self._top(len(self._stack) - self._marks.pop())


def _pairs(items: list[Any]) -> dict[Any, Any]:
    return dict(zip(map(_key, items[::2]), items[1::2], strict=True))


def _key(key: Any) -> Any:
    """Return `key` if it is quick to hash and hard to make collide. Refuse any other."""
    if isinstance(key, str | bytes | float | None) or (isinstance(key, int) and key.bit_length() <= 64):
        return key
    raise _not_plain("it has a key that is not a string or a number of up to 64 bits")


def _not_plain(cause: str) -> InputError:
    return InputError(f"refused, since a pickle may hold only plain data and NumPy arrays: {cause}")
