"""Options for the learner's settings."""

from typing import Any

from online_lda._internal.settings import AUTO, DEFAULTS
from online_lda_workers.cli.options import Decorator, option


def setting(*names: str, help: str, **attributes: Any) -> Decorator:
    """It has no default here, so that on resume only what was given can conflict."""
    default = DEFAULTS[names[-1][2:].replace("-", "_")]
    shown = f"{default:g}" if isinstance(default, float) else default
    text = help if default is None else f"{help}  [default: {shown}]"
    return option(*names, help=text, **attributes)


def prior(text: str) -> float | str:
    return AUTO if text.lower() == AUTO else float(text)


n_topics_option = setting("-k", "--n-topics", type=int, help="How many topics.")
stop_words_option = setting(
    "--stop-words", metavar="LIST", help="Languages and files, as in en,de,FILE; or none."
)
alpha_option = setting(
    "--alpha", type=prior, metavar="N|auto", help="The prior on a document's topic shares."
)
max_words_option = setting("--max-words", type=int, help="The largest size of the vocabulary.")
seed_option = setting("--seed", type=int, help="Of the random start.")
