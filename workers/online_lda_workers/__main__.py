"""Runs the command as `python -m online_lda_workers`."""

from online_lda_workers.cli import main

if __name__ == "__main__":  # a local Dask worker imports this module too
    main()
