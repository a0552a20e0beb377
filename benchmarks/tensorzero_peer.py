"""Runs where TensorZero is installed: tensorzero_peer.py CONFIG. Prints its gateway's URL, and serves until killed."""

import json
import sys

from tensorzero import _start_http_gateway

stores = {"clickhouse_url": None, "postgres_url": None, "valkey_url": None}
gateway = _start_http_gateway(config_file=sys.argv[1], async_setup=False, **stores)
print(json.dumps(gateway.base_url), flush=True)
sys.stdin.read()
