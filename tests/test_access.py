"""Tokens and TLS."""

import base64
import ssl
from contextlib import suppress

import aiohttp
import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

from harness import writes
from processes import run
from secondtake import AsyncClient, Forbidden, NotFound, Source, Tls, Unauthenticated, Unavailable
from secondtake.v1 import (
    console_pb2,
    failures_pb2,
    generator_pb2,
    golden_pb2,
    judge_pb2,
    rollout_pb2,
    router_pb2,
    trial_pb2,
)
from secondtake_cli.stack import stack
from secondtake_console.web import exports, failure_pages, golden_pages, pages, rollout_pages
from secondtake_core.config import load_config
from secondtake_core.errors import SetupError
from secondtake_core.security import Role, Security
from secondtake_router.front import server as front

CALLERS = {"app": {"token_env": "APP_TOKEN"}, "kiosk": {"token_env": "KIOSK_TOKEN", "tasks": ["qa"]}}
ROLES = {"caller": "app", "operator": "operator", "service": "service", "metrics": "metrics"}
# Each contract's server, and who may call it.
CONTRACTS = {
    router_pb2: ("router", {"caller"}),
    trial_pb2: ("router", {"service", "operator"}),
    generator_pb2: ("generator", {"service"}),
    judge_pb2: ("judge", {"service", "operator"}),
    **{module: ("router", {"operator"}) for module in (console_pb2, failures_pb2, golden_pb2, rollout_pb2)},
}


@pytest.fixture
def tokens(monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "app, older")
    monkeypatch.setenv("KIOSK_TOKEN", "kiosk")
    for role in ("operator", "service", "metrics"):
        monkeypatch.setenv(f"SECONDTAKE_{role.upper()}_TOKEN", role)


async def status_of(address, method, token):
    async with grpc.aio.insecure_channel(address) as channel:
        call = channel.unary_stream(method)(b"", metadata=[("authorization", f"Bearer {token}")] if token else [])
        with suppress(grpc.aio.AioRpcError):
            [_ async for _ in call]
        return (await call.code()).name


async def test_every_rpc_refuses_a_missing_token_and_one_of_another_role(start, sim, tokens):
    addresses = (await start(callers=CALLERS)).addresses
    rpcs = [
        (
            getattr(addresses, server),
            f"/{service.full_name}/{method.name}",
            roles | {"operator"} if method.name == "DropCache" else roles,
        )
        for module, (server, roles) in CONTRACTS.items()
        for service in module.DESCRIPTOR.services_by_name.values()
        for method in service.methods
    ]
    rpcs.append(
        (addresses.router, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", {*ROLES} - {"metrics"})
    )
    for address, method, roles in rpcs:
        assert [await status_of(address, method, token) for token in ("", "wrong")] == ["UNAUTHENTICATED"] * 2, method
        statuses = {role: await status_of(address, method, token) for role, token in ROLES.items()}
        assert {role for role, status in statuses.items() if status != "PERMISSION_DENIED"} == roles, method
        assert "UNAUTHENTICATED" not in statuses.values(), method
    for address in (addresses.router, addresses.generator, addresses.judge):
        async with grpc.aio.insecure_channel(address) as channel:
            assert await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())


async def test_every_route_and_page_refuses_a_missing_token_and_one_of_another_role(start, tokens):
    addresses = (await start(callers=CALLERS)).addresses

    def routes(url, roles, *modules):
        examples = {"{kind:csv|jsonl}": "csv", "{action:start|advance|abort}": "abort", "{name:.+}": "qa"}
        for route in (route for module in modules for route in module.routes):
            start, brace, rest = route.path.partition("{")
            yield route.method, url + start + (examples.get(brace + rest, "1") if brace else ""), roles

    every = [
        *routes(addresses.console, {"operator"}, pages, exports, failure_pages, golden_pages, rollout_pages),
        *routes(addresses.http, {"caller"}, front),
        ("GET", f"{addresses.console}/static/console.css", {"operator"}),
        ("GET", f"{addresses.console}/metrics", {"operator", "metrics"}),
    ]
    async with aiohttp.ClientSession() as http:

        async def status(method, url, authorization):
            async with http.request(
                method, url, headers={"Authorization": authorization, "Host": "any.test"}
            ) as response:
                return response.status

        for method, url, roles in every:
            assert [await status(method, url, one) for one in ("", "Bearer wrong", "Basic !")] == [401] * 3, url
            statuses = {role: await status(method, url, f"Bearer {token}") for role, token in ROLES.items()}
            assert {role for role, code in statuses.items() if code not in (401, 403)} == roles, url
        assert await status("GET", addresses.console, f"Basic {base64.b64encode(b'me:operator').decode()}") == 200
        assert [await status("GET", f"{url}/health", "") for url in (addresses.console, addresses.http)] == [200] * 2


async def test_a_caller_has_only_its_own_tasks_and_records(start, sim, tokens, exits):
    tasks = {"qa": {"steps": [{}], "cache": {"shared": True}}, "secret": {"steps": [{}]}}
    services = await start(callers=CALLERS, tasks=tasks)
    app, kiosk, older, operator = [
        await exits.enter_async_context(AsyncClient(services.addresses.router, token=token))
        for token in ("app", "kiosk", "older", "operator")
    ]
    sim.script(*writes("The app's.", "The kiosk's."))
    ids = {"request_id": "r", "user_id": "kim", "session_id": "s"}
    await app.answer("qa", "Why?", **ids)
    for call in (kiosk.get_answer("r"), kiosk.submit_feedback("r", "down"), kiosk.drop_cache(task="secret")):
        with pytest.raises(NotFound):
            await call
    assert await kiosk.drop_cache(request_id="r") == 0
    with pytest.raises(NotFound, match=r"it has qa$"):
        await kiosk.answer("secret", "Why?")
    with pytest.raises(Forbidden, match="role is operator"):
        await operator.answer("qa", "Why?")
    own = await kiosk.answer("qa", "Why?", **ids)
    assert (own.text, own.source, (await older.get_answer("r")).text) == (
        "The kiosk's.",
        Source.SOURCE_MODEL,
        "The app's.",
    )
    assert [one["id"] for one in (await services.front("/v1/models", token="kiosk")).body["data"]] == ["qa"]

    address = ("--address", services.addresses.router)
    assert "The app's." in (await run("trace", "r", "--caller", "app", *address)).out
    assert "'app', 'kiosk' each have a user of this id" in (await run("forget", "kim", *address)).err
    assert not any("repeated" in row["marks"] for row in services.rows("turns"))
    await run("forget", "kim", "--caller", "kiosk", *address)
    assert [row["caller"] for row in services.rows()] == ["app"]


async def test_a_server_does_not_start_open_to_others_or_with_tokens_amiss(config, monkeypatch):
    with pytest.raises(SetupError, match="tokens must be set"):
        async with stack(config(), host="0.0.0.0"):
            pass
    with pytest.raises(SetupError, match="APP_TOKEN must be set"):
        Security.of(load_config(config(callers=CALLERS)), [Role.caller])
    monkeypatch.setenv("SECONDTAKE_TOKEN", "one")
    with pytest.raises(SetupError, match="SECONDTAKE_SERVICE_TOKEN must be set too"):
        Security.of(load_config(config()), [Role.service])
    monkeypatch.setenv("SECONDTAKE_SERVICE_TOKEN", "one")
    with pytest.raises(SetupError, match="same token as another variable"):
        Security.of(load_config(config()), [Role.service])


async def test_a_command_that_starts_its_own_services_needs_no_token(config):
    finished = await run("ask", "Why?", "--config", config(callers=CALLERS), env={"SECONDTAKE_TLS_CA": "public"})
    assert (finished.code, "passed" in finished.out) == (0, True), finished.err


@pytest.mark.parametrize("mutual", [False, True])
async def test_tls(start, tmp_path, monkeypatch, mutual):
    authority, stranger = trustme.CA(), trustme.CA()
    files = {"ca": authority.cert_pem, "other_ca": stranger.cert_pem}
    for name, signer in (("server", authority), ("client", authority), ("stranger", stranger)):
        files[name] = signer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    ca, other_ca, server, client, unknown = paths = [tmp_path / name for name in files]
    for path, blob in zip(paths, files.values(), strict=True):
        blob.write_to_path(path)
    for name, path in {"CERT": server, "KEY": server, "CLIENT_CA": ca if mutual else ""}.items():
        monkeypatch.setenv(f"SECONDTAKE_TLS_{name}", str(path))
    addresses = (await start()).addresses

    async def connects(tls):
        context = ssl.create_default_context(cafile=tls.ca if tls else ca)
        if tls and tls.cert:
            context.load_cert_chain(tls.cert)
        results = []
        with suppress(Unavailable, Unauthenticated):
            async with AsyncClient(addresses.router, tls=tls) as caller:
                results.append((await caller.answer("qa", "Why?")).passed)
        for url in (f"{addresses.http}/v1/models", addresses.console):
            with suppress(aiohttp.ClientError):
                async with (
                    aiohttp.ClientSession() as http,
                    http.get(url if tls else url.replace("https", "http"), ssl=context) as response,
                ):
                    results.append(response.ok)
        return sum(results)

    tried = [Tls(ca, client, client), Tls(ca), Tls(ca, unknown, unknown), Tls(other_ca, client, client), False]
    assert [await connects(tls) for tls in tried] == ([3, 0, 0, 0, 0] if mutual else [3, 3, 3, 0, 0])
