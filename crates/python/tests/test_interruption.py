import asyncio
import os
import signal
import threading

import pytest

BLOCKERS = ["while :; do :; done", "sleep 600", "/bin/sleep 600"]


@pytest.fixture(autouse=True)
def heed_ctrl_c():
    """A process that was started in the background ignores it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.mark.parametrize("script", BLOCKERS)
def test_ctrl_c_ends_the_run_and_the_session_goes_on(session, script):
    def ctrl_c(*_):
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        session.run(f"x=1; echo; {script}; x=2", on_output=ctrl_c)
    assert session.run("echo $x").stdout == "1\n"


def test_ctrl_c_ends_a_wait_for_a_job(session):
    job = session.start("sleep 600")
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        job.wait()
    assert job.status is None


@pytest.mark.parametrize("script", BLOCKERS)
def test_cancelling_ends_the_run_and_one_that_waits_its_turn(session, work, script):
    async def main():
        running = asyncio.create_task(session.run_async(f"x=1; : > up; {script}; x=2"))
        waiting = asyncio.create_task(session.run_async("x=3"))
        while not (work / "up").exists():
            await asyncio.sleep(0.01)
        for task in [waiting, running]:
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        return await session.run_async("echo $x")

    assert asyncio.run(main()).stdout == "1\n"


def test_sessions_run_side_by_side(make):
    meet = ": > {}; until test -e {}; do sleep 0.01; done"

    async def main():
        async with make() as one, make() as other:
            both = [one.run_async(meet.format("a", "b")), other.run_async(meet.format("b", "a"))]
            return await asyncio.gather(*both, one.exec_async(["true"]))

    assert [output.status for output in asyncio.run(main())] == [0, 0, 0]


def test_an_approver_can_be_a_coroutine(make):
    loops = []

    async def approver(_):
        loops.append(asyncio.get_running_loop())
        return "once"

    async def main():
        session = make(approver=approver)
        outputs = [await session.run_async("cat ../outside"), session.run("cat ../outside")]
        assert [output.stdout for output in outputs] == ["outside\n"] * 2
        assert loops[0] is asyncio.get_running_loop()

    asyncio.run(main())


def test_a_job_can_be_awaited(session):
    async def main():
        job = session.start("echo ready; sleep 600")
        assert (await job.read_async(None)).stdout == "ready\n"
        assert await job.wait_async(0.01) is None
        job.kill()
        assert await job.wait_async() == 130

    asyncio.run(main())
