"""`secondtake.yaml`: its shape, its defaults and how it is read."""

from secondtake_core.config.load import load_config
from secondtake_core.config.models import ModelConfig, Price
from secondtake_core.config.root import CallsConfig, Config, JudgeConfig

__all__ = ["CallsConfig", "Config", "JudgeConfig", "ModelConfig", "Price", "load_config"]
