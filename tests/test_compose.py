"""The compose recipe of docs/deployment.md, as far as it can be followed with no engine."""

import os
import re
import subprocess

from dotenv import dotenv_values
from ruamel.yaml import YAML

from tests.support.manual import PAGES, ROOT

COMPOSE = (ROOT / "compose.yaml").read_text()


def test_the_recipe_saves_each_required_variable_once(tmp_path):
    [recipe] = [block for block in PAGES["deployment.md"].blocks("console") if "compose" in block]
    first_command, file = recipe.split("$ ")[1], tmp_path / ".env"
    subprocess.run(first_command, shell=True, cwd=tmp_path, check=True)
    saved = dotenv_values(file)
    assert saved.keys() - {"PROJECT_OWNER"} == set(re.findall(r"\$\{(\w+):\?", COMPOSE))
    assert saved["PROJECT_OWNER"] == f"{os.getuid()}:{os.getgid()}"
    assert file.stat().st_mode & 0o777 == 0o600
    subprocess.run(first_command, shell=True, cwd=tmp_path, check=True)
    assert dotenv_values(file) == saved


def test_replicas_trust_a_proxy_on_their_network_and_listen_only_on_the_host():
    compose = YAML(typ="safe").load(COMPOSE)
    [network] = compose["networks"]["default"]["ipam"]["config"]
    for replica in (compose["services"]["one"], compose["services"]["two"]):
        assert network["subnet"] in replica["environment"]["FORWARDED_ALLOW_IPS"]
        assert all(port.startswith("127.0.0.1:") for port in replica["ports"])
    assert "PROJECT_OWNER" in compose["services"]["cli"]["user"]
