"""A shell for AI agents: bash and real programs under one allow / ask / deny policy, with undo.

>>> with Session(allow_commands=["echo"]) as session:
...     session.run("echo hi").stdout
'hi\\n'
"""

from ._job import Job
from ._native import Error, UndoError
from ._results import Ask, Changes, Diff, JobOutput, Log, Output, Refusal, Restored
from ._session import Answer, Session

__all__ = [
    "Answer",
    "Ask",
    "Changes",
    "Diff",
    "Error",
    "Job",
    "JobOutput",
    "Log",
    "Output",
    "Refusal",
    "Restored",
    "Session",
    "UndoError",
]
