"""Long values are compressed: they repeat a few URNs many times and shrink about sevenfold."""

from cramjam import lz4

_WORTH_PACKING = 512
_PACKED = b"\x00"  # No JSON text or MessagePack map starts with it.


def pack(value: bytes) -> bytes:
    return _PACKED + lz4.compress_block(value) if len(value) > _WORTH_PACKING else value


def unpacked_size(stored: bytes) -> int:
    return int.from_bytes(stored[1:5], "little") if stored.startswith(_PACKED) else len(stored)


def unpack(stored: bytes) -> bytes:
    return bytes(lz4.decompress_block(stored[1:])) if stored.startswith(_PACKED) else stored
