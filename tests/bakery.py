"""Two runs of an agent that takes a bakery's orders, written by a model."""

import json

from tests.support import add


def order(case, trial=0, *, passes=True, prompt="You take a bakery's orders.", side="old"):
    """A run that fails skips the stock, and orders for the wrong day."""

    def call(name, result, **arguments):
        made = {"id": f"{side}-{name}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        return [
            {"role": "assistant", "tool_calls": [made | {"type": "function"}], "name": f"{side}-model"},
            {"role": "tool", "tool_call_id": made["id"], "content": result},
        ]

    messages = [
        {"role": "system", "content": prompt},
        {"role": "user", "content": f"Order {case}: two rye loaves for Friday."},
        *call("find_customer", "Noor", order=case),
        *(call("check_stock", "4 left", loaf="rye") if passes else ()),
        *call("place_order", "placed", loaf="rye", day="Friday" if passes else "Monday"),
        {"role": "assistant", "content": "They will be ready on Friday." if passes else "See you soon."},
    ]
    metadata = {"task_id": case, "trial": trial, "reward": int(passes), "build": f"{side}-build"}
    return {"id": f"{side}-{case}-{trial}", "messages": messages, "metadata": metadata}


def two_runs(context, cases=6, *, worse=(1, 3), better=(5,), trials=1, **new):
    """The datasets "old" and "new". Only a case's last trial changes."""

    def runs(side, failing, **options):
        return [
            order(case, trial, passes=not (case in failing and trial == trials - 1), side=side, **options)
            for case in range(cases)
            for trial in range(trials)
        ]

    add(context, *runs("old", better), dataset="old")
    add(context, *runs("new", worse, **new), dataset="new")
