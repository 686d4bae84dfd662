import os

# Two test workers that each start a thread a core only slow each other down.
os.environ.setdefault("OMP_NUM_THREADS", "1")
