"""Who may call a server, and how connections to it and from it are encrypted. All of it comes from the environment."""

import enum
import hashlib
import os
import secrets
import ssl
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import grpc

from secondtake import Forbidden, NotFound, Tls, Unauthenticated
from secondtake.channel import OPERATOR_VARIABLE, TOKEN_VARIABLE, async_channel, pem, token_metadata, tokens_in
from secondtake_core.config import Config
from secondtake_core.errors import SetupError


class Role(enum.Enum):
    """Each with the variable that holds its token."""

    caller = TOKEN_VARIABLE
    operator = OPERATOR_VARIABLE
    service = "SECONDTAKE_SERVICE_TOKEN"
    metrics = "SECONDTAKE_METRICS_TOKEN"


@dataclass(frozen=True)
class Identity:
    role: Role
    # A key under `callers` in the config. Empty for the one caller of a config that has none.
    name: str = ""
    # None means all.
    tasks: tuple[str, ...] | None = None

    def check_task(self, task: str) -> None:
        """As if the others did not exist."""
        if self.tasks is not None and task not in self.tasks:
            raise NotFound(
                "task", f"this token has no task named {task[:80]!r}; it has {', '.join(self.tasks)}", "UNKNOWN_TASK"
            )


ANYONE = Identity(Role.caller)


@dataclass(frozen=True)
class ServerTls:
    cert: str
    key: str
    # With one, every client must show a certificate that it signed.
    client_ca: str | None

    @classmethod
    def from_environment(cls) -> ServerTls | None:
        cert, key, client_ca = (os.environ.get(f"SECONDTAKE_TLS_{name}") for name in ("CERT", "KEY", "CLIENT_CA"))
        if not (cert or key or client_ca):
            return None
        if not (cert and key):
            raise SetupError("a server with TLS needs both SECONDTAKE_TLS_CERT and SECONDTAKE_TLS_KEY")
        tls = cls(cert, key, client_ca or None)
        # gRPC would only say that it cannot bind.
        tls.for_grpc()
        tls.for_http()
        return tls

    def for_grpc(self) -> grpc.ServerCredentials:
        authority = pem(self.client_ca) if self.client_ca else None
        return grpc.ssl_server_credentials([(pem(self.key), pem(self.cert))], authority, bool(authority))

    def for_http(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.client_ca)
            context.load_cert_chain(self.cert, self.key, password="")
        except ssl.SSLError as error:
            why = error.reason or "one is damaged or encrypted"
            raise SetupError(f"cannot use the TLS certificate {self.cert} with {self.key}: {why}") from None
        context.verify_mode = ssl.CERT_REQUIRED if self.client_ca else ssl.CERT_NONE
        return context


@dataclass(frozen=True)
class Security:
    """With nothing set, anyone may do anything, which a server allows on loopback only."""

    # By each token's hash, so that the time that a look-up takes says nothing about a token.
    _identities: Mapping[bytes, Identity] = field(default_factory=dict, repr=False)
    _to_send: Mapping[Role, str] = field(default_factory=dict, repr=False)
    server_tls: ServerTls | None = None
    client_tls: Tls | None = None

    @classmethod
    def of(cls, config: Config, needed: Collection[Role]) -> Security:
        """With any token set, the `needed` roles must have theirs. Raises SetupError."""
        security = cls(server_tls=ServerTls.from_environment(), client_tls=Tls.from_environment())
        variables = [(role.value, Identity(role)) for role in Role if not (role is Role.caller and config.callers)]
        if Role.caller in needed:
            variables += [
                (one.token_env, Identity(Role.caller, name, one.tasks)) for name, one in config.callers.items()
            ]
        for variable, identity in variables:
            security = security._with(identity, tokens_in(variable), variable)
        for variable, identity in variables if security.is_locked or config.callers else ():
            if identity.role in needed and not tokens_in(variable):
                raise SetupError(f"{variable} must be set too, since tokens are in use")
        return security

    @classmethod
    def for_one_command(cls, config: Config) -> Security:
        """For services that only their own process calls. Where tokens are in use, it makes its own."""
        in_use = config.callers or any(tokens_in(role.value) for role in Role)
        return cls().with_own_tokens(*Role) if in_use else cls()

    @property
    def is_locked(self) -> bool:
        return bool(self._identities)

    def with_own_tokens(self, *roles: Role) -> Security:
        security = self
        for role in roles:
            security = security._with(Identity(role), [secrets.token_hex(32)], role.value)
        return security

    def within_the_process(self) -> Security:
        """A certificate would not name the loopback address."""
        return replace(self, server_tls=None, client_tls=None)

    def token(self, role: Role) -> str:
        return self._to_send.get(role, "")

    def link(self, address: str) -> tuple[grpc.aio.Channel, tuple[tuple[str, str], ...]]:
        """A channel to another service, and the metadata for calls on it."""
        return async_channel(address, self.client_tls), token_metadata(self.token(Role.service))

    def identify(self, token: str, roles: Collection[Role]) -> Identity:
        """Raises `Unauthenticated`, or `Forbidden` for a token of another role."""
        if not self.is_locked:
            return ANYONE
        identity = self._identities.get(_digest(token))
        if identity and identity.role in roles:
            return identity
        wanted = " or ".join(f"{role.name} ({role.value})" for role in Role if role in roles)
        if identity:
            raise Forbidden(f"the token's role is {identity.role.name}, and this needs {wanted}")
        raise Unauthenticated(f"the token is missing or wrong; this needs the role {wanted}")

    def _with(self, identity: Identity, tokens: list[str], variable: str) -> Security:
        if not all(token.isascii() and token.isprintable() for token in tokens):
            raise SetupError(f"{variable} must be printable ASCII, since it travels in a header")
        if any(_digest(token) in self._identities for token in tokens):
            raise SetupError(f"{variable} holds the same token as another variable; each needs its own")
        identities = {**self._identities, **{_digest(token): identity for token in tokens}}
        return replace(
            self, _identities=identities, _to_send={**self._to_send, **({identity.role: tokens[0]} if tokens else {})}
        )


def bearer(authorization: object) -> str:
    scheme, _, token = str(authorization).partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
