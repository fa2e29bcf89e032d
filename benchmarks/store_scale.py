"""The store's cost per vector as it grows: simulated vectors, saved and then read shuffled, in blocks of 4,096.

python benchmarks/store_scale.py [--width 512] COUNT...
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from talktag.machine.digests import text_digest
from talktag.machine.store import Store

BLOCK = 4096
STRIDE = 1_000_003  # a prime, so that stepping by it visits every vector once


def measure(count: int, width: int, store: Store) -> str:
    vectors, blocks = np.ones((BLOCK, width), np.float32), range(0, count, BLOCK)
    began = time.process_time()
    for start in blocks:
        digests = [text_digest(str(row)) for row in range(start, min(start + BLOCK, count))]
        assert not store.read(digests)
        store.save(zip(digests, vectors, strict=False))
    filled = time.process_time()
    for start in blocks:
        digests = [text_digest(str(row * STRIDE % count)) for row in range(start, min(start + BLOCK, count))]
        assert len(store.read(digests)) == len(digests)
    fill, read = (1e6 * seconds / count for seconds in (filled - began, time.process_time() - filled))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return f"| {count:,} | {fill:.0f} | {read:.0f} | {len(list(store.folder.iterdir()))} | {peak:.0f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="+")
    parser.add_argument("--width", type=int, default=512)
    options = parser.parse_args()
    print("| Vectors | Look up and save, CPU µs each | Read | Files | Peak MB |\n|---|---|---|---|---|")
    for count in sorted(options.counts):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(count, options.width, Store(Path(folder))), flush=True)
