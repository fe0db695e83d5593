"""How an archive is to be fitted: the algorithm and its length, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from online_lda._errors import SettingError
from online_lda._settings import ALGORITHMS, AUTO, Settings, check_number

BATCH_ALGORITHMS = ("online", *ALGORITHMS, "gibbs")
_PASSES = {"em": 100, "vb": 100, "cvb0": 100, "gibbs": 150}
_THIN = 5
_NULLABLE = "stop_words", "half_life_docs"


@dataclass(frozen=True, slots=True)
class FitPlan:
    settings: Settings  # with which the model goes on from its snapshot
    algorithm: str
    passes: int | None  # or else as many as suit the archive
    burn_in: int
    thin: int
    learns_eta: bool
    if_small: "FitPlan | None" = None  # what to follow instead, if the archive is small

    @classmethod
    def create(cls, given: Mapping[str, Any]) -> "FitPlan":
        """From the learner's settings and this class's own. None leaves one at its default."""
        rest = {name: v for name, v in given.items() if v is not None or name in _NULLABLE}
        if "burn_in" in rest or "thin" in rest or str(rest.get("eta")).lower() == AUTO:
            rest.setdefault("algorithm", "gibbs")
        if "algorithm" not in rest and "passes" not in rest:
            large, small = (cls.create(rest | {"algorithm": a}) for a in ("online", "gibbs"))
            return replace(large, if_small=small)
        algorithm = rest.pop("algorithm", "online")
        if algorithm not in BATCH_ALGORITHMS:
            known = ", ".join(BATCH_ALGORITHMS)
            raise SettingError(f"algorithm must be one of {known}, not {algorithm!r}.")
        own = {n: check_number(n, rest.pop(n)) for n in ("passes", "burn_in", "thin") if n in rest}
        if algorithm != "gibbs" and (stray := own.keys() - {"passes"}):
            raise SettingError(f'{min(stray)} needs the algorithm "gibbs".')
        passes = own.get("passes", _PASSES.get(algorithm, 0))
        burn_in = own.get("burn_in", passes // 2)
        thin = own.get("thin", min(_THIN, max(passes - burn_in, 1)))
        if algorithm == "gibbs" and burn_in + thin > passes:
            raise SettingError(
                f"{passes} passes leave no sample. Raise passes to {burn_in + thin} or more."
            )
        learns_eta = str(rest.get("eta", AUTO if algorithm == "gibbs" else "")).lower() == AUTO
        if learns_eta and algorithm not in ("vb", "gibbs"):
            raise SettingError('eta can be learned only with "vb" or "gibbs". Give a number.')
        if learns_eta and algorithm == "gibbs":
            rest.pop("eta", None)
        if algorithm in ALGORITHMS:
            rest["algorithm"] = algorithm
        return cls(Settings.create(rest), algorithm, passes or None, burn_in, thin, learns_eta)
