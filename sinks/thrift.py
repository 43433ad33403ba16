"""Reads and writes Thrift's compact protocol, in which a Parquet file's index is written.

A struct is a dict from each field's number to its type and value. A list is the items' type and the
items. Bytes may stand for a struct that has been written already.
"""

from io import BytesIO
from typing import Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST = range(1, 10)
STRUCT = 12
Struct = dict[int, tuple[int, Any]]
_SIZES = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}


def read(source: BytesIO, kind: int = STRUCT) -> Any:
    if I16 <= kind <= I64:
        number = _read_number(source)
        return (number >> 1) ^ -(number & 1)
    if kind == STRUCT:
        fields, place = {}, 0
        while head := source.read(1)[0]:
            place, kind = place + (head >> 4) if head >> 4 else read(source, I16), head & 15
            fields[place] = kind, b"" if kind in (TRUE, FALSE) else read(source, kind)
        return fields
    if kind == LIST:
        count, kind = divmod(source.read(1)[0], 16)
        return kind, [
            read(source, kind) for _ in range(count if count < 15 else _read_number(source))
        ]
    return source.read(_read_number(source) if kind == BINARY else _SIZES[kind])


def _read_number(source: BytesIO) -> int:
    number = shift = 0
    while (byte := source.read(1)[0]) & 128:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def written(value: Any, kind: int = STRUCT) -> bytes:
    if I16 <= kind <= I64:
        return _number((value << 1) ^ (value >> 63))
    if kind == STRUCT and isinstance(value, dict):
        pieces, before = [], 0
        for place, (kind, each) in value.items():
            is_near = 0 < place - before < 16
            pieces.append(bytes([(place - before) * is_near << 4 | kind]))
            pieces += b"" if is_near else written(place, I16), written(each, kind)
            before = place
        return b"".join([*pieces, b"\0"])
    if kind == LIST:
        kind, items = value
        count = _number(len(items)) if len(items) >= 15 else b""
        head = bytes([min(len(items), 15) << 4 | kind]) + count
        return b"".join([head, *(written(each, kind) for each in items)])
    return _number(len(value)) + value if kind == BINARY else value


def _number(number: int) -> bytes:
    digits = []
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes([*digits, number])
