"""A live trainer refines its topics while no record comes."""

import re
import signal
from functools import partial

from online_lda import OnlineLDA, load
from scripts.free_port import free_port
from tests import dying
from tests.corpus import noise, planted_records, planted_texts, recovery
from tests.processes import COMMAND, background, consumed, get, info, run, wait_for


def metric(port, name):
    found = re.search(rf"^online_lda_{re.escape(name)} (\S+)", get(port, "/metrics") or "", re.M)
    return found and float(found[1])


def live(source, model, port, *options):
    options = "--model", model, "--snapshot-every", 0, "--metrics-port", port, *options
    return background(*COMMAND, "train", source, *options)


def test_an_idle_trainer_refines_publishes_and_then_stops_refining(broker, model):
    topic, port = broker.topic(), free_port()
    broker.send(topic, planted_records(2048))
    unrefined = OnlineLDA(5).fit(planted_texts(2048)).model

    def is_refined():
        return consumed(model) == 2048 and (load(model).beta != unrefined.beta).any()

    with live(broker.url(topic), model, port, "-k", 5) as trainer:
        wait_for(is_refined)
        assert metric(port, "refinements_total") == 1
        assert metric(port, "remembered_documents") == 2048
        spent = metric(port, "refine_cpu_seconds_total")
        assert spent > 0
        broker.send(topic, planted_records(10, 1))  # too few to refine for
        wait_for(lambda: consumed(model) == 2058)
        assert metric(port, "refine_cpu_seconds_total") == spent
        broker.send(topic, planted_records(1000, 2))
        wait_for(lambda: metric(port, "refine_cpu_seconds_total") > spent)
        wait_for(lambda: consumed(model) == 3058)
        trainer.terminate()
        assert trainer.wait(30) == 0
    assert info(model)["documents"]["learned"] == 3058
    assert recovery(load(model)).min() > 0.95


def test_refining_gives_way_to_records(broker, model):
    topic, port = broker.topic(), free_port()
    broker.send(topic, planted_records(40_000))
    with live(broker.url(topic), model, port, "-k", 500, "--snapshot-every", 30):
        wait_for(lambda: metric(port, "refine_cpu_seconds_total"))
        broker.send(topic, planted_records(256, 1))
        wait_for(lambda: metric(port, 'documents_total{outcome="learned"}') == 40_256)
        assert metric(port, "refinements_total") == 0


def test_a_bad_model_shows_in_the_log_and_the_metrics(broker, model):
    topic, port = broker.topic(), free_port()
    broker.send(topic, [text.encode() for text in noise(10_240)])
    for _ in "a first run", "a restart with nothing to read":
        with live(broker.url(topic), model, port, "-k", 50, "--no-refine") as trainer:
            wait_for(lambda: metric(port, 'model_fault{fault="worse_than_word_frequencies"}') == 1)
            wait_for(lambda log=trainer.log: "Use fewer topics" in log())
            assert metric(port, 'model_fault{fault="sorted_input"}') == 0


def test_the_last_snapshot_of_a_quiet_stream_is_diagnosed(broker, model):
    """Only two snapshots are old enough, and the second comes in the pause after the first."""
    broker.send(topic := broker.topic(), planted_records(10_240 + 256))
    diagnose = "online_lda_workers.train.health.HealthMonitor._diagnose"
    stop = partial(dying.after_call, diagnose, 2, signal.SIGTERM)
    train = "train", broker.url(topic), "--model", model, "-k", 5, "--snapshot-every", 0
    run(*train, "--no-refine", prepare=stop)
    assert consumed(model) == 10_496
