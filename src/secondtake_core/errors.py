"""The one error that is the operator's to mend. A caller's mistake is `secondtake.InvalidRequest`."""

from secondtake import SecondtakeError


class SetupError(SecondtakeError):
    """The config, the environment or the machine keeps a service from starting."""
