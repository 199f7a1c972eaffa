"""A worker that is a program of its own, where none can be forked."""

import gc
import os
import pickle
import queue
import sys
import threading
from contextlib import suppress

from grader.protocol import frames


def main() -> None:
    # Python puts its standard descriptors in binary mode on Windows, and copies keep the mode.
    reader, replies = frames.FrameReader(os.dup(0)), os.dup(1)
    frames.silence(0, 1)
    # Read before numpy loads: until then the judge may be waiting on a full pipe.
    settings = pickle.loads(reader.read()[0])
    from grader.worker.loops import stack_of
    from grader.worker.serve import Worker

    worker = Worker(settings)
    gc.freeze()
    requests: queue.SimpleQueue[frames.Frame] = queue.SimpleQueue()
    running = threading.get_ident()

    def listen() -> None:
        # The judge closes the pipe when time is up, or when it has ended itself.
        with suppress(EOFError, OSError):
            while True:
                requests.put(reader.read())
        worker.report_and_exit(stack_of(sys._current_frames()[running]))

    threading.Thread(target=listen, daemon=True).start()
    worker.loops.start()
    worker.serve(lambda: worker.loops.resting(requests.get), replies)


if __name__ == "__main__":
    main()
