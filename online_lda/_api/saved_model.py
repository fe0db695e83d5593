"""`SavedModel`: the Python form of the commands `info`, `topics`, `snapshots` and `report`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from online_lda._api.snapshot_rows import snapshot_row, topic_changes
from online_lda._corpus.matrix import Documents
from online_lda._errors import SettingError, SnapshotError
from online_lda._settings import check_number
from online_lda._snapshots.conversion import convert
from online_lda._snapshots.descriptions import describe_model, describe_themes, describe_topics
from online_lda._snapshots.forget import forget
from online_lda._snapshots.lineage_descriptions import describe_events
from online_lda._snapshots.rollback import roll_back
from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores import open_source, open_store, read_snapshot
from online_lda._snapshots.stores.base import Location
from online_lda._snapshots.stores.files import errors_as


class SavedModel:
    """Inspects a saved model, like the commands `info`, `topics`, `snapshots` and `report`.

    Each call reads the model again, so it sees what a running trainer has published. Every method
    raises `LDAError` if the model cannot be read. To score documents, use `load` instead.

    Args:
        path: A model folder, `s3://bucket/prefix`, a snapshot file, or the URL of `online-lda
            serve`. Only `info`, `topics`, `themes`, `lineage` and `write_report` work with a file
            or with that URL.
        snapshot: The number of the snapshot that those five describe. None takes the newest.
        token: The bearer token for a URL. None takes the environment variable `OLDA_TOKEN`.

    Example:
        >>> from online_lda import OnlineLDA, SavedModel
        >>> OnlineLDA(n_topics=2).partial_fit(["oil prices rose"]).save("model")
        >>> SavedModel("model").info()["n_topics"]
        2
    """

    def __init__(
        self, path: Location, *, snapshot: int | None = None, token: str | None = None
    ) -> None:
        self._path, self._number, self._token = path, snapshot, token

    def info(self) -> dict[str, Any]:
        """Describe the model's size, settings and progress, like `online-lda info --json`.

        Returns:
            A dict with the keys `snapshot` (its number), `created` (an ISO 8601 time), `model_id`,
            `format_version`, `n_topics` (those in use), `n_words`, `updates` (the steps taken),
            `generations` and `alpha` (both by id; a retired id has an `alpha` of 0), `documents`
            (the counts of `learned`, `empty` and `rejected`
            records, over all passes), `gaps` and `skipped_offsets` (the gaps that were skipped in
            Kafka partitions, and their known size), `positions` (the next offset of each partition,
            or the records read from each file), `settings` and `common_words` (for each word that
            is dropped as too common, a dict with `word`, its `share` of the documents, and the
            `reason`: "boilerplate" or "filler"). `fit` is the record of the batch fit that the
            model began with, or None: the manual's page on snapshots lists its keys. `is_archive`
            says that there is one, and that no document has been learned since. The `algorithm` in
            `settings` is the one for a stream, and the one in `fit` is the one that was run.

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> OnlineLDA(n_topics=2).partial_fit(["oil prices rose", ""]).save("model")
            >>> SavedModel("model").info()["documents"]
            {'learned': 1, 'empty': 1, 'rejected': 0}
        """
        return dict(describe_model(self._read()))

    def topics(self, n_words: int = 10) -> list[dict[str, Any]]:
        """Describe each topic, like `online-lda topics --json`.

        Args:
            n_words: The number of top words to give for each topic, 1 or more.

        Returns:
            A dict for each topic in use, by id. Its keys are `topic` (the id), `generation`,
            `label`, `share` (of the recent tokens), `share_lately` (in about the last 1,000
            documents), `share_before` (in about 20,000 before those), `rising` (whether the share
            has grown significantly), `unused` (whether it is under a tenth of an equal share),
            `seeded`, `unsupported` (whether it is seeded, and no document has given it a word),
            `words` (dicts with `word` and `probability`, most probable first), `phrases` (the same
            words as the texts write them, and joined into phrases such as "Los Angeles"),
            `lineage` (the events of `lineage` that name its present generation), and `stability`,
            `coherence` and `exclusivity` (as `TopicModel.topic_quality` gives them). After a batch
            fit, `share` is of the whole archive, and no topic is rising.

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> OnlineLDA(n_topics=2).partial_fit(["oil prices rose"]).save("model")
            >>> topics = SavedModel("model").topics(n_words=2)
            >>> [(topic["topic"], len(topic["words"])) for topic in topics]
            [(0, 2), (1, 2)]
        """
        n_words, snapshot = check_number("n_words", n_words), self._read()
        return [dict(topic) for topic in describe_topics(snapshot, snapshot.model(), n_words)]

    def themes(self) -> list[dict[str, Any]]:
        """Group the topics into a tree of broad themes, like `online-lda topics --tree --json`.

        Topics are grouped by their words, and by how often they occur together in documents. A
        theme has no id, because the next snapshot may group the topics differently.

        Returns:
            A dict for each of up to 15 themes, largest first, and then one for any background
            topic and one for any seeds without support. Its keys are `label`, `share` (the
            sum of its topics' shares), `topics` (the ids of all its topics, largest first) and
            `themes` (a large theme's topics, divided among narrower themes of the same form; empty
            for a theme of up to 15 topics).

        Example:
            >>> from online_lda import OnlineLDA, SavedModel, sample
            >>> OnlineLDA(n_topics=20).partial_fit(sample(300).counts).save("model")
            >>> themes = SavedModel("model").themes()
            >>> len(themes), sum(len(theme["topics"]) for theme in themes)
            (5, 20)
        """
        snapshot = self._read()
        return [dict(theme) for theme in describe_themes(snapshot, snapshot.model())]

    def lineage(self) -> list[dict[str, Any]]:
        """List how topics began and ended, like `online-lda topics --lineage --json`.

        The model keeps the last four events of each id. Its first topics have none.

        Returns:
            A dict for each event, oldest first. Its keys are `kind` ("born", "split" and "drifted"
            begin a generation; "merged", "removed" and "dropped" end one), `topic` and
            `generation`, `other_topic` and `other_generation` (what it was born or split from, or
            merged into, or None), `documents` (how many the model had counted), `time` (ISO 8601),
            `by_edit` (whether a person asked for it) and `summary` (the event in English).

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> OnlineLDA(n_topics=2).partial_fit(["oil prices rose"]).save("model")
            >>> SavedModel("model").lineage()
            []
        """
        snapshot = self._read()
        return [dict(e) for e in describe_events(snapshot.header.lineage, snapshot)]

    def snapshots(self) -> list[dict[str, Any]]:
        """List the folder's retained snapshots, like `online-lda snapshots list --json`.

        Returns:
            A dict for each snapshot, oldest first, with the keys `snapshot` (its number), `path`,
            `kept` (whether `keep` protects it) and `error` (why it cannot be read, or None). A
            readable one also has `created`, `model_id`, `records` (the number consumed),
            `n_topics`, `n_words`, `compact` (whether it is) and `births` (the sum of its topics'
            generations).

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> lda = OnlineLDA(n_topics=2)
            >>> lda.partial_fit(["oil prices rose"]).save("model")
            >>> lda.partial_fit(["the team won"]).save("model")
            >>> [(row["snapshot"], row["n_words"]) for row in SavedModel("model").snapshots()]
            [(1, 3), (2, 5)]
        """
        store = open_store(self._path)
        retained, kept = store.retained(), store.kept_numbers()
        return [snapshot_row(store, n, name) | {"kept": n in kept} for n, name in retained.items()]

    def keep(self, number: int, *, release: bool = False) -> None:
        """Keep a snapshot from being deleted, like `online-lda snapshots keep`.

        A trainer may be running meanwhile.

        Args:
            number: A retained snapshot. It is kept with its remembered documents.
            release: If true, stop keeping it instead.

        Raises:
            LDAError: The snapshot is not retained or, with `release`, is not kept.

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> lda = OnlineLDA(n_topics=2).partial_fit(["oil prices rose"])
            >>> lda.save("model")
            >>> SavedModel("model").keep(1)
            >>> for _ in range(7):
            ...     lda.save("model")
            >>> [row["snapshot"] for row in SavedModel("model").snapshots()]
            [1, 4, 5, 6, 7, 8]
        """
        store, number = open_store(self._path), check_number("snapshot", number)
        if release:
            store.release(number)
        else:
            store.keep(number)

    def diff(self, old: int | None = None, new: int | None = None) -> dict[str, Any]:
        """Compare each topic in two snapshots, like `online-lda snapshots diff --json`.

        Args:
            old: The number of the earlier snapshot. None takes the one before `new`.
            new: The number of the later snapshot. None takes the newest.

        Returns:
            A dict with the two numbers, `old` and `new`; `lineage`, the events that `new` has and
            `old` lacks, as `lineage` gives them; and `topics`, a dict for each id that either has
            in use. Its keys are `topic` (the id), `cosine` (the similarity of its two word
            distributions), `old_generation`, `generation`, `old_share`, `share`, and `words_in` and
            `words_out` (the words that entered and left its top ten). Where a snapshot does not
            have the id in use, its generation is None, its share is 0 and `cosine` is None.

        Raises:
            LDAError: A snapshot is not retained, or the two belong to different models.

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> lda = OnlineLDA(n_topics=2)
            >>> lda.partial_fit(["oil prices rose"]).save("model")
            >>> lda.partial_fit(["gas prices rose"]).save("model")
            >>> diff = SavedModel("model").diff()
            >>> diff["old"], diff["new"], diff["topics"][0]["words_in"]
            (1, 2, ['gas'])
        """
        store = open_store(self._path)
        numbers = list(store.retained())
        after = store.read_numbered(numbers[-1] if new is None else new)
        earlier = [number for number in numbers if number < after.header.snapshot]
        if old is None and not earlier:
            only = "has only" if len(numbers) == 1 else "has nothing before"
            raise SnapshotError(
                f"{self._path} {only} snapshot {numbers[0]}, so there is none to compare."
            )
        before = store.read_numbered(earlier[-1] if old is None else old)
        old, new = before.header.snapshot, after.header.snapshot
        if before.model_id != after.model_id:
            raise SnapshotError(
                f"snapshots {old} and {new} are of different models, whose topics have nothing in "
                "common but their ids."
            )
        known = set(before.header.lineage)
        events = (event for event in after.header.lineage if event not in known)
        lineage = describe_events(events, after)
        return {"old": old, "new": new, "topics": topic_changes(before, after), "lineage": lineage}

    def roll_back(self, number: int, *, replay: bool = False) -> dict[str, int]:
        """Make an earlier snapshot the newest again, like `online-lda snapshots rollback`.

        Args:
            number: The retained snapshot to return to. It is published again under a new number.
            replay: If true, the input positions go back too, so a trainer reads the later records
                again. If false, it continues from the newest snapshot's positions. Error messages
                call this argument `--replay`.

        Returns:
            A dict with the keys `snapshot` (the new snapshot's number) and `records` (the number of
            records that it counts as consumed).

        Raises:
            LDAError: The snapshot is not retained, a trainer is writing to the folder, or the
                snapshot belongs to another model than the newest and `replay` is false.

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> lda = OnlineLDA(n_topics=2)
            >>> lda.partial_fit(["oil prices rose"]).save("model")
            >>> lda.partial_fit(["buy cheap pills"]).save("model")
            >>> SavedModel("model").roll_back(1)
            {'snapshot': 3, 'records': 2}
        """
        header = roll_back(open_store(self._path), check_number("snapshot", number), replay)
        return {"snapshot": header.snapshot, "records": header.progress.documents.total}

    def convert(self, to: str) -> dict[str, Any]:
        """Change between dense and compact snapshots, like `online-lda snapshots convert`.

        The newest snapshot is published again under a new number, and later ones have the same
        layout. No snapshot is deleted, and converting back gives the same topics as before.

        Args:
            to: "compact" or "dense".

        Returns:
            A dict with the keys `snapshot` (the newest snapshot's number) and `converted` (false
            if it already had that layout).

        Raises:
            LDAError: A trainer is writing to the folder, or a dense snapshot cannot fit in RAM.

        Example:
            >>> from online_lda import OnlineLDA, SavedModel
            >>> OnlineLDA(n_topics=2).partial_fit(["oil prices rose"]).save("model")
            >>> SavedModel("model").convert("compact")
            {'snapshot': 2, 'converted': True}
        """
        if (layout := str(to).lower()) not in ("compact", "dense"):
            raise SettingError(f'to must be "compact" or "dense", not {to!r}.')
        header, converted = convert(open_store(self._path), layout == "compact")
        return {"snapshot": header.snapshot, "converted": converted}

    def forget(self, words: Iterable[str]) -> dict[str, Any]:
        """Remove words or names from the model for good, like `online-lda forget`.

        It publishes a snapshot without them, and deletes all earlier and kept snapshots and their
        memory files, so it cannot be undone. The model never learns the words again. It does not
        clean dead letters, labels, reports, results, logs, a bucket's earlier versions or backups.

        Args:
            words: The words or names. Each is removed in every spelling that the model's text rules
                fold to it, and a name loses each of its words.

        Returns:
            A dict with the keys `snapshot` (the new snapshot's number), `found` (for each of
            `words`, whether the model had it), `n_words` (the number that left the vocabulary and
            its candidates), `n_documents` (the remembered documents that had one) and `similar`
            (other words that contain one and were left, with `*` in its place).

        Raises:
            LDAError: No word is given, one is blank, or a trainer is writing to the model.

        Example:
            >>> from online_lda import OnlineLDA, SavedModel, load
            >>> OnlineLDA(n_topics=2).partial_fit(["Kowalski of the Kowalskis"]).save("model")
            >>> done = SavedModel("model").forget(["Kowalski", "Nowak"])
            >>> done["snapshot"], done["found"], done["similar"]
            (2, [True, False], ['*s'])
            >>> load("model").words
            ('kowalskis',)
        """
        number, removal, similar = forget(open_store(self._path), words)
        return {"snapshot": number, **removal._asdict(), "similar": similar}

    def write_report(
        self,
        path: str | os.PathLike[str],
        docs: Documents | None = None,
        *,
        by: str | None = None,
        time_format: str | None = None,
        group_by: str | None = None,
    ) -> None:
        """Write an interactive report as one self-contained HTML file, like `online-lda report`.

        Error messages name the command's options: `--by`, `--time-format` and `--group-by` mean
        the arguments of those names, and `--time-field` means the `time_field` of `read_documents`.

        Args:
            path: The file to write, whose name ends in ".html". An existing file is replaced.
            docs: Documents, in any form that `TopicModel.score` takes. With them, the report adds
                trends by date and quotes each topic's five best documents, so share it only with
                people who may read those.
            by: The period of the trends, as for `trends`.
            time_format: The format of the dates, as for `trends`.
            group_by: A field of `docs`. The report shows each topic's share in each of its groups,
                as `compare` gives them.

        Raises:
            LDAError: No document has a word that the model knows, `group_by` cannot make groups, or
                `by` or `time_format` is given and the dates cannot be used. If neither is given,
                bad dates only omit the trends.

        Example:
            >>> from pathlib import Path
            >>> from online_lda import OnlineLDA, SavedModel
            >>> docs = ["oil prices rose", "the team won"]
            >>> OnlineLDA(n_topics=2).partial_fit(docs).save("model")
            >>> SavedModel("model").write_report("report.html", docs)
            >>> Path("report.html").exists()
            True
        """
        # These are imported here because the report's modules are slow to load.
        from online_lda._report.corpus import Dates, summarise_corpus
        from online_lda._report.report import Report

        file = Path(path)
        if file.suffix.lower() not in (".html", ".htm"):  # which protects the model and the corpus
            raise SettingError(f"path names the report to write, so it must end in .html: {file}.")
        if not os.access(file.parent, os.W_OK):
            raise SettingError(f"cannot write {file}: name a file in a writable folder.")
        if group_by is not None and docs is None:
            raise SettingError(f"group_by={group_by!r} names a field of documents, so pass docs.")
        snapshot, corpus = self._read(), None
        model = snapshot.model()
        if docs is not None:
            dates: Dates = "required" if by or time_format else "optional"
            corpus = summarise_corpus(model, docs, dates, by, time_format, group_by)
        report = Report(open_source(self._path).short_name)
        with errors_as(f"cannot write {file}"):
            file.write_bytes(report.page(snapshot, model, corpus))

    def _read(self) -> Snapshot:
        return read_snapshot(self._path, self._number, self._token)
