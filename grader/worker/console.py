"""What a submission sees in place of a terminal."""

import builtins
import io
import sys
from collections.abc import Callable
from typing import Any


class _Sink(io.RawIOBase):
    name = "<console>"

    def __init__(self, descriptor: int) -> None:
        self.kept, self.room, self._descriptor = bytearray(), 0, descriptor

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def close(self) -> None:
        """Stay open for the next exercise."""

    def write(self, data: Any) -> int:
        if self.room > 0:
            self.kept += data[: self.room]
            self.room -= len(data)
        return len(data)

    def drain(self) -> str:
        text = self.kept.decode(errors="replace")
        self.kept.clear()
        return text


class _Keyboard(io.TextIOBase):
    def __init__(self, ask: Callable[[str, Any], Any]) -> None:
        self._ask = ask

    def read(self, size: int | None = -1, /) -> Any:
        return self._ask("read", size)

    def readline(self, size: int | None = -1, /) -> Any:
        return self._ask("readline", size)


class Console:
    """Keeps the start of what is printed, and takes typed input from the check."""

    def __init__(self) -> None:
        self._out, self._err = _Sink(1), _Sink(2)
        self._streams = [
            io.TextIOWrapper(sink, "utf-8", "backslashreplace", "\n", write_through=True)
            for sink in (self._out, self._err)
        ]

    def install(self, ask: Callable[[str, Any], Any]) -> None:
        sys.stdout, sys.stderr = self._streams
        sys.stdin = _Keyboard(ask)
        real_print = print

        def cheap_print(*values: Any, **options: Any) -> None:
            # Formatting an array takes far longer than the sums around it, so once nothing more
            # is kept, a debug print in a loop must not use up the time limit.
            stream = options.get("file") or sys.stdout
            if stream not in self._streams or stream.buffer.room > 0:
                real_print(*values, **options)

        vars(builtins).update(
            print=cheap_print,
            display=cheap_print,
            input=lambda prompt="": ask("input", str(prompt)),
            breakpoint=lambda *args, **kwargs: None,
        )

    def keep(self, size: int) -> None:
        self._out.room = self._err.room = size

    def drain(self) -> list[str]:
        """Standard output and standard error since the last time, or nothing."""
        return [self._out.drain(), self._err.drain()] if self._out.kept or self._err.kept else []
