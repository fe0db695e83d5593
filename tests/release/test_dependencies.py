"""The lock file agrees with pyproject.toml."""

import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.processes import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]


def test_the_lock_file_pins_each_requirement_within_its_bounds():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = [Requirement(line) for line in lines if line[:1].isalnum()]
    declared = [*PROJECT["dependencies"], *(line for extra in EXTRAS.values() for line in extra)]
    for wanted in map(Requirement, declared):
        own = [pin for pin in pins if pin.name == canonicalize_name(wanted.name)]
        versions = [str(pin.specifier).removeprefix("==") for pin in own]
        assert versions or wanted.name == PROJECT["name"], f"{wanted}: run `make lock`"
        assert all(v in wanted.specifier for v in versions), f"{wanted}: run `make lock`"


def test_all_that_users_install_has_a_lower_bound():
    for_users = [extra for name, extra in EXTRAS.items() if name not in ("bench", "test", "dev")]
    for line in [*PROJECT["dependencies"], *(line for extra in for_users for line in extra)]:
        assert ">=" in line, line
