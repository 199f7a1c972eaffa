"""Messages on a byte stream.

A frame has two parts. The body alone may decide a check; the side holds what only feedback uses,
such as printed text and line numbers.
"""

import os
import struct

_HEADER = struct.Struct("<II")
Frame = tuple[bytes, bytes]


class Oversized(Exception):
    """A frame announced more bytes than are allowed. None of them has been read."""


def pack(body: bytes, side: bytes = b"") -> bytes:
    return _HEADER.pack(len(body), len(side)) + body + side


def write(descriptor: int, data: bytes) -> None:
    done = os.write(descriptor, data)
    while done < len(data):
        done += os.write(descriptor, memoryview(data)[done:])


def silence(*descriptors: int) -> None:
    """Lead these standard streams nowhere, so that nothing printed is taken for a message."""
    with open(os.devnull, "r+b") as nothing:
        for descriptor in descriptors:
            os.dup2(nothing.fileno(), descriptor)


class FrameReader:
    """Cuts what arrives on a descriptor into frames."""

    def __init__(self, descriptor: int, limit: int = 2**33) -> None:
        self._descriptor, self._limit, self._buffer = descriptor, limit, bytearray()

    def fill(self) -> None:
        """Read once. Raises EOFError when the other end has closed."""
        chunk = os.read(self._descriptor, 65536)
        if not chunk:
            raise EOFError
        self._buffer += chunk

    def take(self) -> Frame | None:
        """The next frame, if all of it has arrived."""
        buffer = self._buffer
        if len(buffer) < _HEADER.size:
            return None
        body, side = _HEADER.unpack_from(buffer)
        if body + side > self._limit:
            raise Oversized
        middle = _HEADER.size + body
        if len(buffer) < middle + side:
            return None
        frame = bytes(buffer[_HEADER.size : middle]), bytes(buffer[middle : middle + side])
        del buffer[: middle + side]
        return frame

    def read(self) -> Frame:
        while (frame := self.take()) is None:
            self.fill()
        return frame
