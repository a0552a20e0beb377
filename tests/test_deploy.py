"""The Kubernetes manifests against Kubernetes' schemas, and the alert rules against the metrics."""

import re

import kubernetes_validate
import pytest
from prometheus_client import generate_latest
from ruamel.yaml import YAML
from typer.main import get_command

import secondtake_core.providers.shared_limit  # noqa: F401
from harness import ROOT
from secondtake_cli.main import app
from secondtake_core.config import load_config

FOLDER = ROOT / "deploy" / "kubernetes"
FILES = YAML(typ="safe").load(FOLDER / "kustomization.yaml")["resources"]
OBJECTS = [one for name in FILES for one in YAML(typ="safe").load_all(FOLDER / name)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_manifest_fits_the_schemas():
    assert {path.name for path in FOLDER.iterdir()} == {*FILES, "kustomization.yaml"}
    for one in OBJECTS:
        kubernetes_validate.validate(one, "1.34", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(OBJECTS[1] | {"spec": {"clusterIp": "None"}}, "1.34", strict=True)


def test_the_pods_commands_probes_addresses_and_config_agree(tmp_path):
    headless = {
        f"dns:///{one['metadata']['name']}:{one['spec']['ports'][0]['port']}"
        for one in OBJECTS
        if one.get("spec", {}).get("clusterIP")
    }
    pods = [one["spec"]["template"]["spec"]["containers"][0] for one in OBJECTS if "template" in one.get("spec", {})]
    assert len(pods) == 4
    for pod in pods:
        options = get_command(app).commands["serve"].make_context("serve", pod["args"][1:]).params
        assert f"dns:///secondtake-{pod['name']}:{options['port']}" in headless
        assert {pod[f"{kind}Probe"]["grpc"]["port"] for kind in ("startup", "readiness", "liveness")} == {
            options["health_port"]
        }
        assert {one["value"] for one in pod["env"] if one["name"].endswith("_ADDRESS")} <= headless
    (tmp_path / "secondtake.yaml").write_text(OBJECTS[0]["data"]["secondtake.yaml"])
    assert load_config(tmp_path / "secondtake.yaml").tasks


def test_each_alert_reads_metrics_that_exist_and_is_explained():
    declared = re.findall(r"# TYPE (\w+) (\w+)", generate_latest().decode())
    names = {name + end for name, kind in declared for end in (("_count", "_bucket") if kind == "histogram" else ("",))}
    [group] = YAML(typ="safe").load(ROOT / "deploy" / "alerts.yaml")["groups"]
    assert {name for rule in group["rules"] for name in re.findall(r"secondtake_\w+", rule["expr"])} - names == set()
    explained = re.findall(r"`(Secondtake[A-Z]\w+)`", (ROOT / "docs" / "operations.md").read_text())
    assert explained == [rule["alert"] for rule in group["rules"]]
