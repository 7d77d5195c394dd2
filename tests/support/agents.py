"""Small runs of an agent, in every format that keeps transcripts.

An attempt is a sign, C or I, and then the tools that it calls. One with a "!" fails: "I search fetch!".
"""

import json

import inspect_logs

from tests.support import logs, tables
from tests.support.commands import run
from tests.support.projects import Project

ARGUMENT, RESULT, ERROR = "ZEBRA-ARGUMENT", "ZEBRA-RESULT", "410 Gone: the zebra service is retired"


def calls_of(attempt, number=0):
    return [
        (
            word.rstrip("!"),
            {"query": ARGUMENT, "page": place},
            OSError(f"{ERROR} ({number})") if "!" in word else RESULT,
        )
        for place, word in enumerate(attempt.split()[1:])
    ]


def chat_of(attempt, number=0):
    """As OpenAI's API has it, where only a result's text tells of an error."""
    chat = [{"role": "user", "content": f"riddle {number}"}]
    for place, (name, arguments, result) in enumerate(calls_of(attempt, number)):
        call = {"id": f"c{place}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        chat.append({"role": "assistant", "content": None, "tool_calls": [call]})
        content = result if result is RESULT else f"Error: {result}"
        chat.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return [*chat, {"role": "assistant", "content": logs.ANSWERS[attempt[0]]}]


def inspect_agent(root, examples, when=1, **options):
    """An example is an attempt, or a list of them."""
    samples = [
        inspect_logs.with_calls(
            inspect_logs.sample(n, f"riddle {n}", "yes", logs.ANSWERS[attempt[0]], epoch), calls_of(attempt, n)
        )
        for n, attempts in enumerate(examples)
        for epoch, attempt in enumerate([attempts] if isinstance(attempts, str) else attempts, 1)
    ]
    return logs.inspect_log(root, samples, when, **options)


def promptfoo_agent(root, attempts, when=1):
    """As the provider for Claude's agent SDK reports its calls."""
    rows = logs.promptfoo_rows([attempt[0] for attempt in attempts])
    for n, (row, attempt) in enumerate(zip(rows, attempts, strict=True)):
        calls = [
            {"name": name, "input": arguments, "output": str(result), "is_error": result is not RESULT}
            for name, arguments, result in calls_of(attempt, n)
        ]
        row["response"]["metadata"] = {"toolCalls": calls, "numTurns": len(calls) + 1}
    return logs.promptfoo_log(root, rows, when)


def table_agent(root, attempts, when=1, suffix=".jsonl", cell=lambda chat: chat):
    rows = tables.rows_of([attempt[0] for attempt in attempts], messages=lambda n: cell(chat_of(attempts[n], n)))
    return tables.write(root / f"day-{when}{suffix}", rows)


def trajectory_agent(root, attempts, when=1, policy="permitted"):
    """Each step is one request to the model, whose input is the chat so far."""
    steps = [
        {"trace_id": str(n), "score": int(attempt[0] == "C"), "behavior": {"input": chat[:place], "output": message}}
        for n, attempt in enumerate(attempts)
        for chat in [chat_of(attempt, n)]
        for place, message in enumerate(chat)
        if message["role"] == "assistant"
    ]
    (folder := root / f"day-{when}").mkdir(parents=True)
    tables.write(folder / "steps.jsonl", steps)
    trace = {"path": "steps.jsonl", "data_policy": policy, "unit": "trajectory"}
    return Project.create(folder, [], traces=[trace]).root


AGENT_OF = {
    "inspect": inspect_agent,
    "inspect, as JSON": lambda root, attempts, when=1: inspect_agent(root, attempts, when, suffix=".json"),
    "promptfoo": promptfoo_agent,
    "table": table_agent,
    "table, as pandas saves a list": lambda root, attempts, when=1: table_agent(root, attempts, when, ".csv", repr),
    "evalglass": trajectory_agent,
}


def listed(path, query, *flags):
    """Returns how many examples a filter lists."""
    done = run("items", path, "--filter", query, "--format", "jsonl", *flags)
    assert done.code == 0, done.err
    return len({json.loads(row)["example_id"] for row in done.out.splitlines()})
