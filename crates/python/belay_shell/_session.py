"""A session: its settings and its life. Its other calls are in the classes that it is made of."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, cast

from . import _wire
from ._calls import Approver, Call
from ._files import Files
from ._history import History
from ._results import Check
from ._running import Running
from ._wire import Path, Text

if TYPE_CHECKING:
    from typing_extensions import Self


class Session(Running, Files, History):
    """A shell under a policy. Variables, functions and the folder last from run to run.

    With no arguments nothing is allowed. Times are in seconds, and a `timeout` of 0 is none.
    Closing it ends its jobs.

    Calls from several threads or tasks take turns, but for `log`, `diff`, `approve` and `tools`.
    Only those can be used by an `approver` or a run's `on_output`, for which the script waits. A
    plain function is called on another thread, and a coroutine on the loop that awaits the run.
    An approver that gives `None` leaves the ask to `approve`, and one that raises has said no.
    """

    def __init__(
        self,
        *,
        preset: Literal["locked", "read-only", "workspace"] | None = None,
        workspace: Path | None = None,
        cwd: Path | None = None,
        policy_file: Path | None = None,
        policy_text: str | None = None,
        find_policy_files: bool = False,
        allow_read: Sequence[Path] = (),
        allow_write: Sequence[Path] = (),
        allow_paths: Sequence[Path] = (),
        mode: Literal["read-only", "remediation"] = "read-only",
        allow_services: Sequence[str] = (),
        proc_path: Path | None = None,
        host_prefix: Path | None = None,
        allow_commands: Sequence[str] | None = None,
        allow_all_commands: bool = False,
        programs: bool | None = None,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
        approver: Approver | None = None,
        audit: Path | None = None,
        state_dir: Path | None = None,
    ) -> None:
        settings = {
            "preset": preset,
            "workspace": _wire.path(workspace),
            "cwd": _wire.path(cwd),
            "policy_file": _wire.path(policy_file),
            "policy_text": policy_text,
            "find_policy_files": find_policy_files,
            "allow_read": _wire.paths("allow_read", allow_read),
            "allow_write": _wire.paths("allow_write", allow_write),
            "allow_paths": _wire.paths("allow_paths", allow_paths),
            "mode": mode,
            "allow_services": allow_services,
            "proc_path": _wire.path(proc_path),
            "host_prefix": _wire.path(host_prefix),
            "allow_commands": allow_commands,
            "allow_all_commands": allow_all_commands,
            "programs": programs,
            "timeout": timeout,
            "env": _wire.variables(env),
            "audit": _wire.path(audit),
            "state_dir": _wire.path(state_dir),
        }
        super().__init__(settings, approver)

    @property
    def notices(self) -> list[str]:
        """What the user should hear about the set-up, such as a folder that is missing."""
        return self._native.notices()

    def check(self, script: Text) -> Check:
        """Lists each command and redirect that can be seen in a script. Nothing runs."""
        return cast(Check, json.loads(self._wait(Call("check", script=script))[0]))

    async def check_async(self, script: Text) -> Check:
        """As `check`."""
        return cast(Check, json.loads((await self._await(Call("check", script=script)))[0]))

    def approve(self, approval_id: str, *, always: bool = False) -> None:
        """Lets the retry of a refused ask through, or with `always` every later one too."""
        self._now(Call("approve", id=approval_id, always=always))

    def reset(self) -> None:
        """Goes back to the state of a new session, and ends its jobs."""
        self._wait(Call("reset"))
        self._release_jobs()

    async def reset_async(self) -> None:
        """As `reset`."""
        await self._await(Call("reset"))
        self._release_jobs()

    def close(self) -> None:
        """Ends its jobs, once the calls that are under way have ended."""
        self._wait(Call("close"))
        self._release_jobs()

    async def close_async(self) -> None:
        """As `close`. It goes on if it is cancelled."""
        await asyncio.shield(asyncio.wrap_future(self._thread.submit(self._now, Call("close"))))
        self._release_jobs()

    def _release_jobs(self) -> None:
        """A job that waits for a coroutine has not noticed that it was ended."""
        while self._started:
            self._started.popitem()[1].kill()

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> "Self":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close_async()
