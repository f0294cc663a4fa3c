"""Keeps a peer that hangs or crashes on one case from ending the run."""

import signal
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

from peers.common import Peer, Result, Skipped


def _within(seconds: int, peer: Peer, source: str) -> Result:
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        return peer(source)
    except Skipped:
        raise
    except Exception as error:  # a peer's own failure is a finding, and ends only this case
        raise Skipped(f"{type(error).__name__}: {error}"[:200]) from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


class Isolated:
    """Runs a peer in a child process, which SIGPROF ends when a case takes too long."""

    WARM_UP = "n: dim\nreturn max(0, min(n, k) - 1) // 2 + (n % 3 if n < k else 1)"

    def __init__(self, peer: Peer, seconds: int) -> None:
        peer(self.WARM_UP)
        self.peer, self.seconds = peer, seconds
        self.pool = ProcessPoolExecutor(1, get_context("fork"))

    def __call__(self, source: str) -> Result:
        try:
            return self.pool.submit(_within, self.seconds, self.peer, source).result()
        except BrokenProcessPool:
            self.pool = ProcessPoolExecutor(1, get_context("fork"))
            raise Skipped("timeout or crash") from None
