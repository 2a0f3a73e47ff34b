"""The changes that the order workers know, in Go, TypeScript and Java alike.

A worker makes a change in a run whose workflow id is that change's name, so one process serves for all. Names
that begin with open-, loop- or gift- are tried on those histories, and the rest on an order that has closed.
"""

FAILING = """
    activity-renamed activity-removed activity-added activities-swapped timer-removed timer-added
    returns-early panics fails-now never-ends last-step-added child-renamed child-removed local-removed
    local-added update-handler-removed memo-removed patch-removed open-step-added open-returns
    open-local-added loop-ends
""".split()  # noqa: SIM905
# With words of the message.
DRIFTING = {
    "amount": "activity charge: arguments changed",
    "payee-added": "activity charge: arguments changed",
    "queue": "activity charge: task queue changed",
    "timer-length": "a timer: length changed",
    "result": "completion: result changed",
    "child-argument": "child workflow Gift: arguments changed",
    "update-result": "the end of an update: result changed",
    "loop-argument": "continue-as-new: arguments changed",
}
# Some SDKs see this themselves.
EITHER = ["wait-dropped"]
HARMLESS = """
    unchanged open-unchanged loop-unchanged gift-unchanged timeout retry-policy new-patch field-added logging
    new-signal
""".split()  # noqa: SIM905
