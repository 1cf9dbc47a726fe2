"""Who may do what, and the record of what they did."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from cgrdqn.model.settings import NOT_BOOLEAN, Frozen
from cgrdqn.protocol.fleets import Id
from cgrdqn.protocol.reports import DroneId

Role = Literal["admin", "operator", "viewer", "gateway", "drone"]
Action = Literal[
    "fleet_set",
    "fleet_deleted",
    "archive_deleted",
    "archive_adopted",
    "drone_removed",
    "legs_set",
    "override_set",
    "override_refused",
    "override_cancelled",
    "directive_given",
    "directive_cancelled",
    "token_issued",
    "token_revoked",
    "policy_added",
    "policy_removed",
    "policy_used",
    "policy_rolled_back",
]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank")
    return text


Why = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_not_blank)]


class TokenRequest(Frozen):
    name: Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_not_blank)]
    """The holder's name, recorded as the author of their actions."""
    role: Role
    fleet: Id | None = None
    """Required for the gateway and drone roles, and refused for the others."""
    drone: DroneId | None = None
    """Required for the drone role, and refused for the others."""
    expires_in_s: Annotated[int, Field(ge=1, le=10 * 366 * 86_400), NOT_BOOLEAN] | None = None
    """If left out, it lasts until it is revoked."""

    @model_validator(mode="after")
    def _scope_fits_role(self) -> Self:
        for field, roles in (("fleet", ("gateway", "drone")), ("drone", ("drone",))):
            if (getattr(self, field) is None) == (self.role in roles):
                need = "needs a" if self.role in roles else "cannot be tied to one"
                raise ValueError(f"a token of role {self.role} {need} {field}")
        return self


class Principal(BaseModel):
    """A token's holder, role and scope."""

    id: str
    name: str
    role: Role
    fleet: str | None = None
    drone: str | None = None
    issued_at: datetime | None = None
    expires_at: datetime | None = None


class IssuedToken(Principal):
    token: str
    """The secret, shown only in this reply. The service keeps only its hash."""


class TokenList(BaseModel):
    tokens: list[Principal]


class AuditEntry(BaseModel):
    id: str
    time: datetime
    author: str
    token_id: str
    action: Action
    summary: str
    reason: str | None
    detail: dict[str, Any]


class AuditPage(BaseModel):
    entries: list[AuditEntry]
    next_before: str | None
    """Null on the last page."""
