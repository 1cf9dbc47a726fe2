"""LZF, the compression inside a binary_compressed PCD file."""

from cgrdqn.errors import InputError


def unpack(packed: bytes, size_bytes: int) -> bytes:
    """Exactly `size_bytes`. It stops as soon as the data would make more."""
    out, at = bytearray(), 0
    try:
        while at < len(packed) and len(out) <= size_bytes:
            control = packed[at]
            if control < 32:
                out += packed[at + 1 : at + control + 2]
                at += control + 2
                continue
            length = (control >> 5) + 2
            if length == 9:
                at += 1
                length += packed[at]
            back = ((control & 31) << 8 | packed[at + 1]) + 1
            if back > len(out):
                break
            start = len(out) - back
            copied = out[start : start + length]
            out += copied if length <= back else (copied * (length // back + 1))[:length]
            at += 2
    except IndexError:
        at = -1
    if at != len(packed) or len(out) != size_bytes:
        raise InputError(f"the PCD's compressed data is damaged: it does not unpack to {size_bytes:,} bytes")
    return bytes(out)
