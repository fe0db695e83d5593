"""The measurements that `--part` selects.

A part is a function that takes an `Experiment` and yields a `Measurement` for each row of the
table. To add one, write it here and list it in one of the four commands.
"""
