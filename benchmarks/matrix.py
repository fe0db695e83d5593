"""Speed and perplexity on a count matrix, beside scikit-learn, on one thread."""

import argparse
import time
from statistics import median

from corpus import Split
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from online_lda import OnlineLDA
from online_lda._settings import DEFAULTS


def ours(counts, n_topics, seed):
    lda = OnlineLDA(n_topics, seed=seed)
    return lambda: lda.partial_fit(counts), lambda: lda.model.beta


def scikit_learn(counts, n_topics, seed):
    lda = LatentDirichletAllocation(
        n_topics,
        batch_size=DEFAULTS["batch_size"],
        learning_decay=DEFAULTS["kappa"],
        learning_offset=DEFAULTS["tau0"],
        total_samples=counts.shape[0],
        random_state=seed,
    )
    return lambda: lda.partial_fit(counts), lambda: lda.components_


def measure(learner, split, n_topics, seed):
    """Documents a second and perplexity, after the first pass and after five."""
    one_pass, beta = learner(split.train, n_topics, seed)
    figures, seconds = [], 0.0
    for passes in range(1, 6):
        start = time.perf_counter()
        one_pass()
        seconds += time.perf_counter() - start
        if passes in (1, 5):
            figures += passes * split.train.shape[0] / seconds, split.perplexity(beta())
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help='JSON Lines with a "text" field')
    parser.add_argument("-k", "--n-topics", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    split, runs = Split.of(arguments.corpus), {ours: [], scikit_learn: []}
    OnlineLDA().partial_fit(split.train[:10])  # loads the compiled kernels
    with threadpool_limits(1):
        for seed in range(arguments.seeds):
            for learner, results in runs.items():
                results.append(measure(learner, split, arguments.n_topics, seed))
    print(
        f"{'medians':14}{'1 pass: docs/s':>16}{'perplexity':>12}{'5: docs/s':>16}{'perplexity':>12}"
    )
    medians = [list(map(median, zip(*results, strict=True))) for results in runs.values()]
    for learner, row in zip(runs, medians, strict=True):
        print("{:14}{:16,.0f}{:12,.0f}{:16,.0f}{:12,.0f}".format(learner.__name__, *row))
    ratios = [a / b for a, b in zip(*medians, strict=True)]
    print("{:14}{:16.1f}{:12.2f}{:16.1f}{:12.2f}".format("ratio", *ratios))


if __name__ == "__main__":
    main()
