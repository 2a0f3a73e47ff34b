"""One-edit changes to samples/shop.py: (name, old text, new text, words that the message must have)."""

RESERVE = "        await workflow.execute_activity(reserve, order.lines[{}].sku, **SHORT)\n"
FIRST, SECOND = RESERVE.format(0), RESERVE.format(1)
PATCH = 'if workflow.patched("screening"):'
SLEEP = "await asyncio.sleep(0.01)"
NOTIFY = 'await workflow.execute_activity(notify, args=[email, f"card ending {order.card[-4:]}"], **SHORT)'
CHARGE = "Charge(order.card, total, order.coupon)"
AGAIN = "workflow.continue_as_new(args=[email, 1])"
RESULT = '"address": self.address, "order": order.id}'
MEMO = 'workflow.upsert_memo({"paid": total})'


def defined(name):
    return f"@activity.defn\nasync def {name}", f'@activity.defn(name="renamed")\nasync def {name}'


BREAKING = [
    (
        "activity renamed",
        *defined("charge"),
        "history has activity charge, but the code produced activity renamed",
    ),
    ("local activity renamed", *defined("normalise"), "history has local activity normalise"),
    ("activity removed", SECOND, "", "history has activity reserve, but the code produced"),
    ("last activity removed", NOTIFY, "pass", "but the code produced the workflow's completion"),
    ("activity added at the end", NOTIFY, f"{NOTIFY}; {NOTIFY}", "history has the workflow's completion"),
    ("activity made local", "execute_activity(reserve", "execute_local_activity(reserve", "activity reserve"),
    ("timer removed", SLEEP, "pass", "history has a timer"),
    ("timer added", FIRST, f"        {SLEEP}\n{FIRST}", "the code produced a timer"),
    ("wait loses its timeout", ", timeout=timedelta(days=1)", "", "history has a timer"),
    ("child id changed", 'id=f"gift-', 'id=f"present-', "gave it another id"),
    ("child type renamed", "@workflow.defn\nclass Gift", '@workflow.defn(name="Wrap")\nclass Gift', "Gift"),
    ("update handler removed", "    @workflow.update\n", "", "accepts update move, but the code rejected it"),
    (
        "awaited signal loses its handler",
        "@workflow.signal\n    def approve",
        "def approve",
        "did not get there",
    ),
    ("continue-as-new removed", AGAIN, "pass", "history has continue-as-new"),
    (
        "never completes",
        'return "ended"',
        "await workflow.wait_condition(lambda: False)",
        "did not get there",
    ),
    ("new failure", SLEEP, 'raise ApplicationError("no")', "the code produced the workflow's failure"),
    (
        "failure turned into success",
        'raise ApplicationError(f"no payment',
        'return {}  # "',
        "workflow's failure",
    ),
    ("patch removed", PATCH, "if True:", "non-determinism at event"),
    ("patch reverted", PATCH, "if False:", "history has patch screening"),
    ("patch deprecated too early", PATCH, 'if not workflow.deprecate_patch("screening"):', "activity screen"),
    ("memo update removed", MEMO, "pass", "history has a memo update"),
    (
        "type renamed",
        "@workflow.defn\nclass Subscription",
        '@workflow.defn(name="Plan")\nclass Subscription',
        "not registered",
    ),
    ("exception", MEMO, "total / 0", "raised ZeroDivisionError"),
    ("required field renamed", "    phone: int\n", "    mobile: int\n", "Failed decoding arguments"),
    ("restricted call", MEMO, "date.today()", "a call that the sandbox restricts"),
]

DRIFTING = [
    (
        "activities made concurrent",
        FIRST,
        FIRST.replace("await workflow.execute", "workflow.start"),
        "no longer waits for ActivityTaskCompleted",
    ),
    (
        "amount times 100",
        CHARGE,
        CHARGE.replace("total", "total * 100"),
        "activity charge: arguments changed at [0].cents: [0].cents was",
    ),
    ("discount changed", "total // 10", "total // 5", "[0].cents was"),
    ("two calls swapped", FIRST + SECOND, SECOND + FIRST, "activity reserve: arguments changed"),
    (
        "argument added",
        "order.name, order.phone]",
        "order.name, order.phone, 1]",
        "[2] was nothing, is now 1",
    ),
    ("field removed from an argument", CHARGE, '{"card": order.card, "cents": total}', "is now nothing"),
    (
        "defaulted field renamed",
        '    coupon: str = ""\n',
        '    voucher: str = ""\n    coupon = ""\n',
        "[0].coupon was",
    ),
    ("activity queue", "lines[0].sku, ", 'lines[0].sku, task_queue="depot", ', 'was "shop", is now "depot"'),
    ("child arguments", "Gift.run, order.name", "Gift.run, order.email", "child workflow Gift: arguments"),
    (
        "child queue",
        "Gift.run, order.name",
        'Gift.run, order.name, task_queue="x"',
        "Gift: task queue changed",
    ),
    ("continue-as-new arguments", "[email, 1]", "[email, 0]", "continue-as-new: arguments changed"),
    ("continue-as-new queue", "[email, 1]", '[email, 1], task_queue="x"', "continue-as-new: task queue"),
    ("result", 'return "ended"', 'return "over"', 'was "ended", is now "over"'),
    ("entry added to a map", RESULT, RESULT.replace("}", ', "total": total}'), "total was nothing, is now"),
    ("result dropped", 'return "ended"', "return None", "is now null"),
    ("failure type", 'type="Declined"', 'type="Refused"', "was Declined, is now Refused"),
    ("timer length", "sleep(0.01)", "sleep(86400)", "a timer: length changed"),
    ("wait length", "timedelta(days=1)", "timedelta(days=2)", "was 1 day, 0:00:00, is now 2 days"),
    ("search attribute", 'value_set("waiting")', 'value_set("held")', 'Stage was "waiting", is now "held"'),
    ("memo", '{"paid": total}', '{"paid": True}', "a memo update: values changed"),
    ("update result", "return previous", "return address", "the end of an update: result changed"),
    ("update now raises", "return previous", 'raise ApplicationError("no")', "failure changed"),
    ("data signal loses its handler", "@workflow.signal\n    def note", "def note", "has no handler for it"),
    (
        "signal argument no longer decodes",
        "def note(self, text: str)",
        "def note(self, text: Line)",
        "no longer decode",
    ),
]

HARMLESS = [
    ("field added to an argument", "    coupon: str\n", '    coupon: str\n    currency: str = "EUR"\n', ""),
    (
        "field added to the input",
        "    gift: bool = False\n",
        "    gift: bool = False\n    rush: bool = False\n",
        "",
    ),
    ("activity timeout", "timedelta(seconds=30)", "timedelta(minutes=5)", ""),
    ("retry policy", "maximum_attempts=1", "maximum_attempts=9", ""),
    (
        "loop in place of two calls",
        FIRST + SECOND,
        "        for i in (0, 1):\n    " + RESERVE.format("i"),
        "",
    ),
    ("activity called by name", "execute_activity(reserve", 'execute_activity("reserve"', ""),
    ("dataclass becomes a dict", CHARGE, '{"coupon": order.coupon, "cents": total, "card": order.card}', ""),
    ("integer becomes a float", '{"paid": total}', '{"paid": float(total)}', ""),
    ("failure message", "no payment from", "declined for", ""),
    ("logging and printing", MEMO, f'{MEMO}; workflow.logger.warning("paid"); print("paid")', ""),
    ("new patch", SLEEP, f'workflow.patched("new") and {SLEEP}; {SLEEP}', ""),
    (
        "new signal",
        "    @workflow.query\n",
        "    @workflow.signal\n    def other(self): ...\n\n    @workflow.query\n",
        "",
    ),
    ("signal made async", "    def note(", "    async def note(", ""),
    ("own queue spelled out", "lines[0].sku, ", "lines[0].sku, task_queue=workflow.info().task_queue, ", ""),
    ("activity's body", 'f"hold-{sku}"', '"anything"', ""),
]
