#!/usr/bin/python3
"""Stands in for Claude Code: makes tool calls as it does, with its hooks, and nothing else.

After each batch of calls it prints a line, and waits for one. A line gives the next batch's size.
A size of 0 stands for two calls that overlap.
"""

import json
import os
import subprocess
import sys

settings = sys.argv[sys.argv.index("--settings") + 1]
with open(settings) as file:
    hooks = json.load(file)["hooks"]


def hook(name, **fields):
    handler = hooks[name][0]["hooks"][0]
    event = {"hook_event_name": name, "session_id": "s", "cwd": os.getcwd(), **fields}
    words = [handler["command"], *handler["args"]]
    subprocess.run(words, input=json.dumps(event).encode(), stdout=subprocess.DEVNULL, check=True)


def call(number):
    if number % 10 == 0:
        hook("UserPromptSubmit", prompt_id=str(number), prompt=f"prompt {number}")
    path = os.path.abspath(f"file-{number % 10}")
    script = f"/bin/echo {number} > {path}" + ("; sleep 0.01 &" if number % 50 == 1 else "")
    name, given = ("Bash", {"command": script}) if number % 2 else ("Write", {"file_path": path})
    tool = {"tool_name": name, "tool_input": given, "tool_use_id": str(number)}
    hook("PreToolUse", **tool)
    if name == "Bash":
        shell = [os.environ["SHELL"], "-c", script]
        subprocess.run(shell, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    else:
        with open(path, "w") as file:
            file.write(str(number))
    hook("PostToolUse", **tool)


def overlap():
    """Begins and ends one edit between the `open` and the `write` of another."""
    first, second = (
        {"tool_name": "Write", "tool_input": {"file_path": os.path.abspath(it)}, "tool_use_id": it}
        for it in "ab"
    )
    hook("UserPromptSubmit", prompt_id="overlap", prompt="both at once")
    hook("PreToolUse", **first)
    with open("a", "w") as outer:
        hook("PreToolUse", **second)
        with open("b", "w") as inner:
            inner.write("b")
        hook("PostToolUse", **second)
        outer.write("a")
    hook("PostToolUse", **first)


made = 0
for line in sys.stdin:
    if int(line) == 0:
        overlap()
    for _ in range(int(line)):
        call(made)
        made += 1
    print(made, flush=True)
