"""An OpenAI- and Anthropic-compatible server whose replies and faults are scripted. There is no model in it."""

from secondtake_sim.request import Received
from secondtake_sim.script import Rule, Script
from secondtake_sim.server import Simulator

__all__ = ["Received", "Rule", "Script", "Simulator"]
