"""What a caller may ask for. The routes and the command both come through here, so they cannot differ."""

from __future__ import annotations

from abc import ABC, abstractmethod
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from pinwatch_renewal.domain.gates import FORCEABLE, Force, Reason
from pinwatch_renewal.domain.lease import IDENTIFIER, Address
from pinwatch_renewal.domain.messages import Choice, Decision, Prepared, Supersede, Terms
from pinwatch_renewal.quantities import Months, OfferNumber, RentCents

if TYPE_CHECKING:
    from pinwatch_renewal.intake import Answer, Intake


def _forceable(gate: Reason) -> Reason:
    if gate not in FORCEABLE:
        raise ValueError(f"{gate} cannot be forced")
    return gate


def _a_day(cycle: str) -> str:
    date.fromisoformat(cycle)
    return cycle


Identifier = Annotated[str, Field(pattern=IDENTIFIER)]
Text = Annotated[str, Field(max_length=200)]
Cycle = Annotated[str, Field(pattern=r"^[0-9]{8}$"), AfterValidator(_a_day)]


class AboutLease(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    lease: Identifier


class Request(AboutLease, ABC):
    @abstractmethod
    async def send(self, intake: Intake) -> object: ...


class Outreach(Request):
    force: Annotated[tuple[Annotated[Reason, AfterValidator(_forceable)], ...], Field(max_length=20)] = ()
    by: Text = "manager"

    async def send(self, intake: Intake) -> Answer:
        return await intake.outreach(self.lease, Force(self.force, self.by))


class RetryNow(Outreach):
    async def send(self, intake: Intake) -> Answer:
        return await intake.retry(self.lease, Force(self.force, self.by))


class Approve(Request):
    by: Text = "manager"

    async def send(self, intake: Intake) -> Answer:
        return await intake.approve(self.lease, self.by)


class ToCycle(Request):
    cycle: Cycle | None = None

    async def send(self, intake: Intake) -> dict[str, str]:
        address = await intake.address(self.lease, self.cycle)
        result = await self.deliver(intake, address)
        return {**vars(address), "workflow_id": address.workflow_id, "result": result or "delivered"}

    @abstractmethod
    async def deliver(self, intake: Intake, address: Address) -> str | None: ...


class Decide(ToCycle):
    key: Identifier
    choice: Literal["accepted", "declined", "notice_to_vacate"]
    offer: OfferNumber | None = None

    async def deliver(self, intake: Intake, address: Address) -> None:
        await intake.decide(address, Decision(self.key, Choice(self.choice), self.offer))


class WrapUp(ToCycle):
    key: Identifier
    choice: Choice
    by: Text = "manager"

    async def deliver(self, intake: Intake, address: Address) -> str:
        return await intake.wrap_up(address, Decision(self.key, self.choice, by=self.by))


class NewTerms(ToCycle):
    key: Identifier
    rent_cents: RentCents
    months: Months = Terms.months

    async def deliver(self, intake: Intake, address: Address) -> None:
        await intake.supersede(address, Supersede(self.key, Terms(self.rent_cents, self.months)))


class Report(ToCycle):
    offer: OfferNumber
    status: Literal["ready", "rejected"]
    document: Annotated[str, Field(max_length=2000)] = ""
    code: Text = ""

    @model_validator(mode="after")
    def _ready_with_a_document(self) -> Self:
        if self.status == "ready" and not self.document:
            raise ValueError("an offer that is ready needs a document")
        return self

    async def deliver(self, intake: Intake, address: Address) -> None:
        await intake.report(address, Prepared(self.offer, self.status, self.document, self.code))


REQUESTS: dict[str, type[Request]] = {
    "outreach": Outreach,
    "approve": Approve,
    "retry": RetryNow,
    "decision": Decide,
    "wrap-up": WrapUp,
    "supersede": NewTerms,
    "report": Report,
}
