"""Reads the vocabulary file of a format that gives its words as numbers."""

from pathlib import Path

from online_lda._errors import InputError
from online_lda._input.input_file import InputFile
from online_lda._input.text_files import lines, read_pieces, require_decodable

_MOST_VOCABULARY_BYTES = 2**28  # of RAM, roughly, in case a corpus is given by mistake


def read_vocabulary(file: InputFile, size_is_known: bool) -> list[str]:
    """Read the words in order, from --vocabulary or else from a file beside the corpus.

    An empty line is ambiguous, because it may or may not take up a number. It is refused unless
    `size_is_known`: a corpus that states its number of words will reveal any mismatch.
    """
    corpus, stem, options = file.path, file.plain_name, file.options
    path = options.vocabulary
    if path is None and corpus:
        bare = Path(stem).stem
        names = [stem.replace("docword", "vocab"), f"{stem}.vocab", f"{bare}.vocab.txt"]
        names += [f"{bare}.vocab", "vocab.txt"]
        files = (corpus.parent / f"{name}{end}" for name in names for end in ("", ".gz"))
        path = next((f for f in files if "vocab" in f.name and f != corpus and f.is_file()), None)
    if path is None:
        raise InputError(
            f"{corpus or 'standard input'} has numbers for its words. Pass --vocabulary FILE, "
            "with one word on each line."
        )
    words, size = list[str](), 0
    text = require_decodable(read_pieces(path, options.encoding), path, options.encoding)
    for n_before, line in enumerate(lines(text)):
        size += len(line) + 64  # 64 bytes is about the overhead of a Python string
        if "\t" in line.strip() or size > _MOST_VOCABULARY_BYTES:
            raise InputError(f"{path} is not a vocabulary with one word on each line.")
        if word := line.strip():
            if len(words) < n_before and not size_is_known:
                raise InputError(f"{path}: line {n_before:,} is empty. Remove it, or put a word.")
            words.append(word)
    return words
