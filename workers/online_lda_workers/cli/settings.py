"""The options for the learner's settings that several commands share."""

from typing import Any

from online_lda._internal.settings import AUTO, DEFAULTS
from online_lda_workers.cli import values
from online_lda_workers.cli.options import Decorator, option, together


def setting(*names: str, help: str, **attributes: Any) -> Decorator:
    """Declare the option for a learner setting, with the library's default in its help.

    The option itself defaults to None, so that only a value that the user gave can conflict with a
    resumed model's.
    """
    default = DEFAULTS[names[-1][2:].replace("-", "_")]
    shown = f"{default:g}" if isinstance(default, float) else default
    text = help if default is None else f"{help}  [default: {shown}]"
    return option(*names, help=text, **attributes)


def prior(text: str) -> float | str:
    """Parse a Dirichlet prior: a number, or auto."""
    return AUTO if text.lower() == AUTO else float(text)


def number_or_auto(text: str) -> int | str:
    return AUTO if text.lower() == AUTO else int(text)


topic_options = together(
    setting(
        "-k",
        "--n-topics",
        type=number_or_auto,
        metavar="N|auto",
        help="The number of topics, K. With auto it is learned, and follows the stream.",
    ),
    setting("--max-topics", type=int, help="With -k auto, the most topics."),
    setting(
        "--detail",
        type=float,
        help="With -k auto, how fine the topics are: 2 gives more of them, and 0.5 fewer.",
    ),
    setting(
        "--seed-words",
        type=values.path,
        metavar="FILE",
        help="A file of topics to have, with a line such as 'Space: nasa, orbit, shuttle' for "
        "each. They take the first ids.",
    ),
    option(
        "--background",
        is_flag=True,
        default=None,
        help="Have a topic that soaks up words of no subject. It follows any seeded topics.",
    ),
)
text_options = together(
    setting(
        "--language",
        metavar="CODE,...",
        help="The languages of the texts as ISO 639-1 codes, such as de or de,en. It adds their "
        "stop words, and selects their lemmas and rules of letter case.",
    ),
    setting(
        "--stop-words",
        metavar="LIST",
        help="The words to ignore, besides those of --language: language codes and files, "
        "separated by commas, such as en,my-words.txt; or none. A file alone replaces en.",
    ),
    setting(
        "--terms",
        type=values.path,
        metavar="FILE",
        help="A file of names and phrases to keep whole, with one on each line.",
    ),
    setting(
        "--max-doc-share",
        type=float,
        metavar="0.01..1",
        help="Drop boilerplate and filler words that are in more than this fraction of the "
        "documents. The subject words of long documents stay. 1 drops none.",
    ),
    setting(
        "--passage-words",
        type=int,
        metavar="N",
        help="Learn long texts as passages of about this many words, such as 150. The model then "
        "scores by passages too, and joins them into one result for each document.",
    ),
)
alpha_option = setting(
    "--alpha",
    type=prior,
    metavar="N|auto",
    help="The Dirichlet prior on a document's topic proportions: one number for every topic, "
    "or auto to learn a value for each.",
)
max_words_option = setting(
    "--max-words",
    type=int,
    help="The largest number of words in the vocabulary, under ten million. Allow 20 bytes of RAM "
    "for each word in each topic.",
)
compact_option = option(
    "--compact-snapshots/--no-compact-snapshots",
    default=None,
    help="Whether snapshots list only the topics that each word belongs to, in place of the dense "
    "table beta. With many topics they are far smaller.  [default: as the saved model; dense for "
    "a new one]",
)
seed_option = setting(
    "--seed", type=int, help="The seed for random choices, such as the initial topics."
)
