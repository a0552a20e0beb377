"""Putting the router's parts together."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path

from secondtake.v1 import trial_pb2, trial_pb2_grpc
from secondtake_core.capacity import Capacity
from secondtake_core.config import Config
from secondtake_core.rpc.server import Service
from secondtake_core.security import Role, Security
from secondtake_core.store.database import Database
from secondtake_core.store.engine import sqlite_path
from secondtake_core.store.keyed_hash import keyed_hash_for
from secondtake_router.cache import Cache
from secondtake_router.desk import Desk
from secondtake_router.peers import Peers
from secondtake_router.records import Records
from secondtake_router.reports import Reports
from secondtake_router.requests import Requests
from secondtake_router.rollouts import Rollouts
from secondtake_router.rubrics import Rubrics
from secondtake_router.search.retrieval import Retrieval
from secondtake_router.spool import Spool
from secondtake_router.takes import Takes
from secondtake_router.traffic import Traffic
from secondtake_router.trials import Trials
from secondtake_router.upkeep import Upkeep
from secondtake_router.versions import Versions


@asynccontextmanager
async def open_router(
    config: Config, config_path: Path, generator: str, judge: str, security: Security, lasting: bool = True
) -> AsyncIterator[tuple[Desk, Service]]:
    """What callers use, and `TrialService`. `generator` and `judge` are addresses.

    A router is not `lasting` when it serves one command.
    """
    written, keyed_hash = Versions(config, config_path), keyed_hash_for(config.database)
    async with (
        aclosing(Database(config.database)) as database,
        aclosing(Reports(config)) as reports,
        aclosing(Spool(config.path_of(config.spool), config.spool_megabytes * 2**20, database)) as spool,
        aclosing(Records(database, spool, reports.stored)) as records,
        aclosing(Peers(generator, judge, security)) as peers,
        aclosing(Retrieval(config, database, peers, keyed_hash)) as retrieval,
        aclosing(Cache(config, database, peers, retrieval)) as cache,
        aclosing(Upkeep(config, database)),
        aclosing(Rollouts(written, database, lasting)) as rollouts,
    ):
        await spool.start(needed=lasting and not sqlite_path(config.database))
        await retrieval.start()
        await rollouts.look()
        requests = Requests(retrieval, Takes(peers, Rubrics(database, peers)), cache, records, keyed_hash)
        add_trials = partial(
            trial_pb2_grpc.add_TrialServiceServicer_to_server, Trials(requests, written, rollouts, database)
        )
        async with aclosing(Traffic(requests, rollouts)) as traffic:
            capacity = Capacity("router", config.max_in_flight)
            desk = Desk(written, requests, traffic, capacity, database, keyed_hash, reports.exports)
            yield desk, Service(trial_pb2.DESCRIPTOR, add_trials, [Role.service, Role.operator])
