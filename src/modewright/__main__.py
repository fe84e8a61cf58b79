"""The `modewright` command."""

import faulthandler
import gc
import os
import sys
import time

_INTERRUPTED = 130


def main() -> None:
    started = time.monotonic()
    # Nothing here gains from BLAS threads, and starting them costs time on every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage; collecting them is a tenth of a short command.
    gc.set_threshold(200_000)
    # A game that crashes this process can leave no other trace.
    faulthandler.enable()
    try:
        from modewright import cli

        cli.main(started)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
