"""The least ACLs that each command needs, and what it says when it lacks one."""

import re
import uuid

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourceType,
)

from tests.broker.security.helpers import assert_no_secret, filled_topic, last_line, oauth
from tests.processes import attempt, wait_for

# The table of docs/guides/security.md. Each name stands for one that is new for each run.
READ, WRITE, GROUP = "Read topic IN", "Write topic OUT", "Read group GROUP"
TRAIN = "train URL/IN --model NEW --until-end --group GROUP"
LEAST_ACLS = {
    "feed - --to URL/OUT": [WRITE],
    "feed - --to URL/ABSENT": ["Write topic ABSENT", "Create topic ABSENT"],
    TRAIN: [READ, GROUP],
    f"{TRAIN} --dead-letters URL/OUT": [READ, GROUP, WRITE],
    "train URL/IN* --model NEW --until-end --group GROUP": ["Read prefix IN", GROUP],
    "score MODEL URL/IN --until-end": [READ],
    "score MODEL URL/IN --until-end --group GROUP": [READ, GROUP],
    "score MODEL URL/IN --until-end --to URL/OUT": [
        READ,
        "Read group online-lda-scorer-OUT",
        WRITE,
    ],
    "fit URL/IN --model NEW -k 2": [READ],
    "evaluate MODEL URL/IN": [READ],
    "trends MODEL URL/IN": [READ],
    "report MODEL URL/IN -o NEW.html": [READ],
}


@pytest.fixture
def as_user(site, endpoint, tmp_path):
    """Runs a command as a new user who has only the given ACLs."""

    def run_with(command, acls):
        user = f"u{uuid.uuid4().hex[:8]}"
        names = {name: f"{user}-{name.lower()}" for name in ("IN", "OUT", "ABSENT", "GROUP")}
        names |= {"URL": f"kafka://{site.sasl}", "MODEL": site.model, "NEW": tmp_path / user}

        def words(text):
            return re.sub("|".join(names), lambda name: str(names[name[0]]), text).split()

        filled_topic(site, names["IN"])
        site.broker.topic(name=names["OUT"])
        for acl in acls:
            allow(site.broker.admin, user, *words(acl))
        config = oauth(site, endpoint, tmp_path, user)
        result = attempt(*words(command), *config, stdin="oil price\n")
        assert "Traceback" not in result.stderr
        assert_no_secret(endpoint, result.stdout, result.stderr)
        return result

    return run_with


def allow(admin, user, operation, kind, name):
    resource = ResourcePattern(
        ResourceType.GROUP if kind == "group" else ResourceType.TOPIC,
        name,
        ACLResourcePatternType.PREFIXED if kind == "prefix" else ACLResourcePatternType.LITERAL,
    )
    operation = ACLOperation[operation.upper()]
    acl = ACL(f"User:{user}", "*", operation, ACLPermissionType.ALLOW, resource)
    assert not admin.create_acls([acl])["failed"]
    wait_for(lambda: admin.describe_acls(acl)[0])


@pytest.mark.parametrize("command", LEAST_ACLS)
def test_a_command_works_with_its_least_acls_and_names_each_that_it_lacks(as_user, command):
    acls = LEAST_ACLS[command]
    result = as_user(command, acls)
    assert result.returncode == 0, result.stderr
    assert "lacks" not in result.stderr
    for missing in acls:
        result = as_user(command, [acl for acl in acls if acl != missing])
        operation, kind, name = missing.split()
        lines = [line for line in result.stderr.splitlines() if f"ACL {operation} on" in line]
        assert len(lines) == 1, result.stderr
        assert name.rpartition("-")[2].lower() in lines[0]
        # The trainer's offsets are in its snapshot, so it can do without its group.
        assert result.returncode == (0 if command.startswith("train") and kind == "group" else 1)


@pytest.mark.parametrize(
    ("command", "acls", "line"),
    [
        (TRAIN, ["Describe topic IN", GROUP], "ACL Read on topic"),
        (f"{TRAIN} --workers 1", ["Describe topic IN", GROUP], "ACL Read on topic"),
        ("score MODEL URL/IN --group GROUP", ["Describe topic IN", GROUP], "ACL Read on topic"),
        ("score MODEL URL/IN --group GROUP", [READ, "Describe group GROUP"], "Read on the group"),
        ("feed - --to URL/OUT", ["Describe topic OUT"], "ACL Write on"),
        ("feed - --to URL/OUT", ["Describe topic OUT", "Write topic IN"], "ACL Write on topic"),
    ],
)
def test_to_see_a_topic_or_a_group_is_not_enough(as_user, command, acls, line):
    assert line in last_line(as_user(command, acls))


def test_the_settings_of_a_destination_are_optional(as_user):
    feed = "feed - --to URL/OUT"
    assert "needs the ACL DescribeConfigs" in as_user(feed, [WRITE]).stderr
    assert "ACL" not in as_user(feed, [WRITE, "Describe_Configs topic OUT"]).stderr
