"""Raw text through a new four-partition topic: how well the topics agree with the labels."""

import argparse
import json
import subprocess
import sys
import tempfile
import uuid

from corpus import read_records
from sklearn.metrics import normalized_mutual_info_score

import online_lda


def command(*arguments):
    program = [sys.executable, "-m", "online_lda_workers", *map(str, arguments)]
    return subprocess.run(program, check=True, stdout=subprocess.PIPE).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help='JSON Lines with "text" and "label" fields')
    parser.add_argument("--broker", default="127.0.0.1:9092", help="such as scripts/dev-kafka")
    parser.add_argument("-k", "--n-topics", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    records = read_records(arguments.corpus)
    topic = f"kafka://{arguments.broker}/benchmark-{uuid.uuid4().hex[:8]}"
    command("feed", arguments.corpus, "--to", topic, "--partitions", 4)
    for seed in range(arguments.seeds):
        with tempfile.TemporaryDirectory() as folder:
            settings = "-k", arguments.n_topics, "--seed", seed
            command("train", topic, "--model", folder, "--until-end", *settings)
            documents = json.loads(command("info", folder, "--json"))["documents"]
            shares = online_lda.load(folder).transform(record["text"] for record in records)
        nmi = normalized_mutual_info_score([r["label"] for r in records], shares.argmax(axis=1))
        print(
            f"seed {seed}: NMI {nmi:.3f}; {sum(documents.values()):,} of {len(records):,} records"
        )


if __name__ == "__main__":
    main()
