"""Reading, refusing and reloading the config."""

import pytest

from secondtake import NotFound
from secondtake_core.config import load_config
from secondtake_core.errors import SetupError

TASK = "tasks:\n  qa:\n    steps: [{name: answer}]\n"


def load(tmp_path, content):
    path = tmp_path / "secondtake.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "tasks: is required"),
        ("- a list", "expected keys with values"),
        ("taks: {}", "taks: unknown key; did you mean 'tasks'?"),
        (TASK + "    static_replay: x", "tasks.qa.static_replay: unknown key; did you mean 'static_reply'?"),
        (TASK + "attempts: 2", "attempts: unknown key here"),
        (TASK + "    pick: best", "tasks.qa.pick: Input should be 'passing_first' or 'weighted'"),
        (TASK + "    deadline: 30s", "tasks.qa.deadline: Input should be a valid number"),
        (TASK + "    criteria: {tone: {}}", "tasks.qa.criteria: tone: 'tone' needs a description"),
        (TASK + "    criteria: {relevance: {description: ''}}", "tasks.qa.criteria.relevance.description"),
        (TASK + "    criteria: {faithfulness: {threshold: 60}}", "no answer can reach threshold 60"),
        (TASK + "    criteria: {tone: {description: Kind}}\njudge: {method: overlap}", "needs a model to judge it"),
        (TASK + "generator: {models: [gpt]}", "generator.models: names 'gpt', but the file has no `models`"),
        (TASK + "    models: [b]\nmodels: {a: {provider: local}}", "tasks.qa.models: no model is named 'b'"),
        (TASK + "models: {a: {provider: openai, model: m, api_key: sk-secret}}", "keys do not belong in this file"),
        (TASK + "models: {a: {provider: openai, model: m, api_key_env: sk-secret}}", "models.a.api_key_env"),
        (TASK + "models: {a: {provider: openai, model: m, base_url: 'http://h:80a'}}", "models.a.base_url"),
        (TASK + "    static_reply: 2024-13-45", "put it in quotes"),
        (TASK + "    guards: {numbers: {}}", "no guard is named 'numbers'"),
        (TASK + "    guards: {injection: {action: mask}}", "one of block, flag, allow"),
        (TASK + "    privacy: {patterns: {badge: '(?<=a)b'}}", "pattern 'badge': not an RE2 pattern"),
        (TASK + "    privacy: {reveal: [everything]}", "cannot reveal 'everything'"),
        (TASK + "database: mysql://u:secret@h/d", "database: must be sqlite:///"),
        (TASK + "  qa:\n    steps: []", 'line 4: found duplicate key "qa"'),
        ("tasks:\n\tqa: 1", "line 2"),
        ("tasks: {qa: {steps: []}}", "tasks.qa: at least one step"),
        ("tasks:\n  qa:\n    steps:\n      - prompt: {{ question }}", "quotes"),
        ("tasks: {qa: {steps: [{prompt: '{{ a '}]}}", "step 'answer': line 1 of the template"),
        ("tasks: {qa: {steps: [{prompt: '{{ a | nope }}'}]}}", "No filter named 'nope'"),
        ("tasks: {qa: {steps: [{name: a}, {name: a}]}}", "two steps have this name"),
        ("tasks: {qa: {steps: [{name: a, prompt: '{{ b }}'}, {name: b}]}}", "has not run by then"),
        ("tasks: {qa: {steps: [{schema: {type: array}}]}}", "must have `type: object`"),
        ("tasks: {qa: {steps: [{schema: {type: object, required: 3}}]}}", "the schema is not usable"),
        ("tasks: {qa: {steps: [{schema: {type: object, $ref: 'other.json'}}]}}", "the schema is not usable"),
        ("tasks: {질문: {steps: [{}]}}".encode("cp949"), "is not UTF-8"),
    ],
)
def test_a_wrong_config_gets_one_line_with_file_key_and_cause(tmp_path, content, cause):
    with pytest.raises(SetupError) as raised:
        load(tmp_path, content)
    message = str(raised.value)
    assert message.startswith(str(tmp_path / "secondtake.yaml"))
    assert cause in message
    assert "\n" not in message
    assert "secret" not in message.removeprefix(str(tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, encoding):
    content = "tasks:\n  질문:\n    steps:\n      - prompt: |\n          안녕\n          {{ question }}\n"
    assert load(tmp_path, content.replace("\n", "\r\n").encode(encoding)) == load(tmp_path, content)


@pytest.mark.parametrize(
    ("keys", "order"),
    [(["OPENAI", "ANTHROPIC"], ["gpt", "claude"]), (["ANTHROPIC"], ["claude"]), (["OPENAI"], ["gpt"])],
)
def test_the_default_models_follow_the_keys(tmp_path, monkeypatch, keys, order):
    for key in keys:
        monkeypatch.setenv(f"{key}_API_KEY", "x")
    config = load(tmp_path, TASK)
    assert (config.generator_order, config.judge_order, config.keyless) == (order, order, False)


async def test_a_changed_file_is_served_and_an_invalid_one_is_not(start, config, sim):
    services = await start({"steps": [{"system": "Old."}]})
    old = await services.ask()
    config({"steps": [{"system": "Newer."}]})
    new = await services.ask()
    services.config.write_text("tasks: {qa: {stepz: []}}")
    kept = await services.ask()
    config({"steps": [{"system": "Old."}]})
    back = await services.ask()
    assert [call.text.split()[0] for call in sim.calls("write")] == ["Old.", "Newer.", "Newer.", "Old."]
    assert old.task_version == back.task_version != new.task_version == kept.task_version
    assert len(services.rows("versions")) == 2


async def test_the_version_follows_the_model_but_not_its_price(start):
    changes = [{}, {"price": {"input": 1, "output": 1}}, {"model": "other"}, {"params": {"seed": 1}}]
    versions = [(await (await start(model_changes={"gpt": change})).ask()).task_version for change in changes]
    assert versions[0] == versions[1]
    assert len(set(versions)) == 3


async def test_an_unknown_task_is_not_found(start, sim):
    with pytest.raises(NotFound, match="no task is named 'aq'; the tasks are qa") as raised:
        await (await start()).client.answer("aq", "Why?")
    assert (raised.value.field, raised.value.reason) == ("task", "UNKNOWN_TASK")
    assert not sim.received
