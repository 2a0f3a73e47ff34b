"""Two edits to the renewal workflow: one that its running cycles survive, and one that they do not."""

from temporalio import workflow
from temporalio.exceptions import ApplicationError

with workflow.unsafe.imports_passed_through():
    from pinwatch_renewal.domain.saga import Phase, Start
from pinwatch_renewal.workflows.cycle import LeaseRenewal


@workflow.defn(name="LeaseRenewal")
class WithQuery(LeaseRenewal):
    @workflow.query
    def phase(self) -> Phase:
        return self._saga.phase

    @workflow.run
    async def run(self, start: Start) -> Phase:
        return await super().run(start)


@workflow.defn(name="LeaseRenewal")
class WithPause(LeaseRenewal):
    @workflow.run
    async def run(self, start: Start) -> Phase:
        await workflow.sleep(1)  # A new first step, with no patch marker.
        return await super().run(start)


@workflow.defn(name="RetrySweep")
class FailingSweep:
    @workflow.run
    async def run(self) -> dict[str, int]:
        raise ApplicationError("the vault key is missing")
