"""Peers that run in an environment of their own, which has neither online-lda nor its dependencies.

`client.py` builds the environment and starts one of the `train_*.py` programs in it. Those import
only `protocol.py`, `schedule.py` and what `requirements.txt` lists.
"""
