import os

# scanpy's own steps take longer to compile than to interpret on so few cells.
os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
os.environ.setdefault("MPLBACKEND", "agg")
