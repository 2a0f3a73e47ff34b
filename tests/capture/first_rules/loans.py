"""The code of the corpus beside it, which pinwatch 0.1.0 captured. Drift was accepted for each amount."""

from datetime import timedelta

from temporalio import activity, workflow


@activity.defn
async def pay(ssn: str, cents: int) -> None:
    pass


@workflow.defn
class Apply:
    @workflow.run
    async def run(self, p: dict) -> str:
        if p["ssn"].startswith("078"):
            await workflow.sleep(0.01)
        if p["born"].startswith("1961"):
            await workflow.sleep(0.01)
        await workflow.execute_activity(
            pay, args=[p["ssn"], p["cents"] * 100], start_to_close_timeout=timedelta(seconds=30)
        )
        birthday = f"0 9 {p['day']} {p['month']} *"
        await workflow.start_child_workflow("Greet", id=str(workflow.uuid4()), cron_schedule=birthday)
        return "paid"
