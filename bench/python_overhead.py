"""Times what the Python package adds: to importing scikit-learn, and to the engine's own time for a fit."""

import argparse
import statistics
import subprocess
import sys
import time

import nearfold
import numpy as np

MAX_IMPORT_SECONDS = 0.2
MAX_FIT_SHARE = 0.03
IMPORT = """
import time, sklearn.base
began = time.perf_counter()
from nearfold import PCA, TSNE, UMAP
print(time.perf_counter() - began)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a .npy matrix, such as MNIST")
    parser.add_argument("--backend")
    arguments = parser.parse_args()

    seconds = statistics.median(
        float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)
    )
    print(f"import: {seconds:.3f} s beyond sklearn.base (target: under {MAX_IMPORT_SECONDS} s)")
    holds = seconds < MAX_IMPORT_SECONDS

    data = np.load(arguments.data)
    for kind in (nearfold.UMAP, nearfold.TSNE):
        estimator = kind(random_state=1, backend=arguments.backend)
        began = time.perf_counter()
        estimator.fit_transform(data)
        whole, engine = time.perf_counter() - began, estimator.report_["seconds"]
        # The hash of the data runs beside the engine, where it may take a core away: count it in full.
        began = time.perf_counter()
        nearfold._native.fingerprint(np.ascontiguousarray(data, np.float32).view(np.uint8))
        share = (whole - engine + time.perf_counter() - began) / engine
        print(f"{kind.__name__}: {whole:.3f} s, engine {engine:.3f} s; adds {share:.2%} (target: 3%)")
        holds &= share < MAX_FIT_SHARE
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
