"""The compose file's own commands and variables, as plain processes on loopback and SQLite."""

import asyncio
import re
import signal
import sys

import pytest
from ruamel.yaml import YAML

from harness import ROOT, free_port, until
from name_server import resolving
from processes import running
from secondtake import AsyncClient

SERVICES = YAML(typ="safe").load(ROOT / "docker-compose.yml")["services"]
HOSTS = {"generator": ["127.0.0.2"], "judge": ["127.0.0.3", "127.0.0.4", "127.0.0.5"]}
OPERATORS_VARIABLES = {
    "SECONDTAKE_TOKEN": "t",
    "SECONDTAKE_SERVICE_TOKEN": "s",
    "SECONDTAKE_OPERATOR_TOKEN": "o",
    "SECONDTAKE_HASH_KEY": "h",
    "POSTGRES_PASSWORD": "p",
    "OPENAI_API_KEY": "k",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has all of 127.0.0.0/8 on loopback")
async def test_three_judges_share_the_work_and_one_can_leave(sim, tmp_path, exits):
    here = {
        "/config": str(ROOT / "examples" / "campus"),
        "/spool/": f"{tmp_path}/",
        "dns:///": await exits.enter_async_context(resolving(HOSTS)),
        "postgresql://secondtake@postgres/secondtake": f"sqlite:///{tmp_path}/answers.db",
        **{port: str(free_port()) for port in ("50051", "50052", "50053", "8080", "9090")},
    }

    def local(value, host):
        value = re.sub(r"\$\{(\w+)[^}]*\}", lambda match: OPERATORS_VARIABLES.get(match[1], ""), value)
        return re.sub("|".join([*here, r"0\.0\.0\.0"]), lambda match: here.get(match[0], host), value)

    async def start(name, host):
        env = {key: local(value, host) for key, value in SERVICES[name]["environment"].items()}
        command = [local(word, host) for word in SERVICES[name]["command"]]
        service = running(*command, env=env | {"OPENAI_BASE_URL": sim.url}, log=tmp_path / host)
        return await exits.enter_async_context(service)

    started = await asyncio.gather(*(start(name, host) for name, hosts in HOSTS.items() for host in hosts))
    _, ready = await start("router", "127.0.0.1")
    client = await exits.enter_async_context(AsyncClient(ready["router"], token="t"))

    async def ask(number):
        return await client.answer("campus", f"Question {number}?", documents=["A rule."])

    assert all([(await ask(number)).passed for number in range(30)])
    assert all((tmp_path / host).read_text().count('"scored"') >= 5 for host in HOSTS["judge"])

    sim.script({"purpose": "judge", "delay": 1})
    asking = asyncio.gather(*map(ask, range(30, 36)))
    await until(lambda: len(sim.calls("judge")) == 72)
    started[1][0].send_signal(signal.SIGTERM)
    started[2][0].kill()
    assert all(answer.passed for answer in await asking)
    assert await started[1][0].wait() == 0


def test_only_router_and_console_are_published_and_only_the_others_hold_provider_keys():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["router", "console"]
    assert [name for name, one in SERVICES.items() if "OPENAI_API_KEY" in one.get("environment", ())] == [
        "generator",
        "judge",
    ]
