from pinwatch_worker import WorkerApp
from tests.rescue.differential.flows import Child, Program, needs_field, pay, unregistered
from tests.rescue.differential.programs import CHANGED

app = WorkerApp(
    task_queue="programs",
    workflows=[Program, Child],
    activities=[pay, needs_field, *([] if CHANGED else [unregistered])],
)
