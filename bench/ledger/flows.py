from datetime import timedelta
from decimal import Decimal

from temporalio import workflow

with workflow.unsafe.imports_passed_through():
    from bench.ledger.models import Currency, Invoice, Posting, post, validate

SHORT = {"start_to_close_timeout": timedelta(minutes=1)}


@workflow.defn
class Settle:
    def __init__(self) -> None:
        self.approver = ""

    @workflow.signal
    def approve(self, approver: str) -> None:
        self.approver = approver

    @workflow.run
    async def run(self, invoice: Invoice) -> list[str]:
        await workflow.execute_activity(validate, invoice, **SHORT)
        await workflow.wait_condition(lambda: bool(self.approver))
        total = sum(item.amount for item in invoice.items)
        if workflow.patched("fees") and invoice.currency is Currency.USD:  # retire: 2999-01-01
            await workflow.execute_activity(post, Posting(account="fees", amount=total / 100), **SHORT)
        share = Posting(account=invoice.payer, amount=total / invoice.instalments)
        return [await workflow.execute_activity(post, share, **SHORT) for _ in range(invoice.instalments)]


@workflow.defn
class Accrue:
    @workflow.run
    async def run(self, account: str) -> None:
        while True:
            await workflow.execute_activity(post, Posting(account=account, amount=Decimal(1)), **SHORT)
