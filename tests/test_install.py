"""The two ways to install ask for the same packages."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
CONDA_NAMES = {"isal": "python-isal", "matplotlib": "matplotlib-base"}


def test_the_conda_environment_has_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needs = (re.match(r"([\w-]+)([^;]*)", each.lower()).groups() for each in project["dependencies"])
    listed = re.findall(r"^  - (\S+)$", (ROOT / "environment.yml").read_text(), re.M)
    assert {CONDA_NAMES.get(name, name) + versions for name, versions in needs} <= set(listed)
