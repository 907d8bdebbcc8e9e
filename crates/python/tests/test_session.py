import doctest
import json
import os
import pickle
import threading

import belay_shell
import pytest
from belay_shell import Error, FileError, Session, UndoError


def test_nothing_is_allowed_by_default():
    output = Session().run("echo hi")
    assert (output.status, output.stdout) == (127, "")
    assert [(it.action, it.subject) for it in output.refusals] == [("run", "echo hi")]
    assert doctest.testmod(belay_shell) == (0, 1)


def test_state_lasts_until_a_reset(make, work):
    session = make(env={"GIVEN": "é"})
    assert session.run("x=1; mkdir sub; cd sub").cwd == str(work / "sub")
    assert session.run("/bin/echo $x $GIVEN").stdout == "1 é\n"
    session.reset()
    assert session.run("echo $x $GIVEN $PWD").stdout == f"é {work}\n"


def test_bytes_are_kept_and_text_never_breaks(session, work):
    output = session.run("cat", input=bytes(range(256)))
    assert output.stdout_bytes == bytes(range(256)) and output.stdout.endswith("\ufffd")
    name = os.fsdecode(b"caf\xe9")
    assert session.run(f"touch {name}").status == 0 and os.listdir(work) == [name]


def test_a_run_is_bounded_in_time_and_output(session):
    output = session.run("sleep 600", timeout=0.05)
    assert (output.status, output.timed_out) == (124, True)
    pieces = []
    output = session.run("seq 9999", output_limit=500, on_output=lambda *it: pieces.append(it))
    assert output.truncated and len(output.stdout) <= 500
    assert {channel for channel, _ in pieces} == {"stdout"}
    assert b"".join(data for _, data in pieces).split() == [b"%d" % n for n in range(1, 10000)]


def test_exec_has_no_shell(session, work):
    assert session.exec(["echo", "*", work]).stdout == f"* {work}\n"
    assert session.exec("echo 'a  b'").stdout == "a  b\n"
    assert session.exec("echo a; touch b").status == 127 and not (work / "b").exists()


def test_a_run_releases_the_gil(session, work):
    def answer():
        while not (work / "asked").exists():
            pass
        (work / "answered").touch()

    threading.Thread(target=answer, daemon=True).start()
    assert session.run(": > asked; until test -e answered; do :; done", timeout=120).status == 0


def test_undo_and_redo(session, work):
    (work / "a").write_text("precious\n")
    output = session.run("/bin/rm a")
    assert (output.step, output.changes.deleted) == (1, 1)
    assert session.log()["steps"][0]["command"] == "/bin/rm a"
    assert "-precious" in session.diff()["files"][0]["diff"]
    assert session.undo()["files"][0]["path"] == "a" and (work / "a").read_text() == "precious\n"
    assert session.redo()["steps"] == [1] and not (work / "a").exists()

    (work / "a").write_text("newer\n")
    with pytest.raises(UndoError, match="later changes"):
        session.undo(1)
    assert session.undo(to=0, paths=["a"], force=True)["forced"][0]["path"] == "a"


def test_an_approver_answers_asks(make, work):
    asks = []

    def approver(ask):
        asks.append((ask.action, ask.subject, ask.command))
        return "session" if ask.action == "read" else None

    output = make(approver=approver).run("cat ../outside; cat ../outside; touch ../new")
    assert output.stdout == "outside\n" * 2 and output.refusals[0].approval_id
    assert asks[0] == ("read", str(work.parent / "outside"), "cat ../outside") and len(asks) == 2


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("approver", [lambda _: 1 / 0, lambda _: "yes", lambda _: True])
def test_an_approver_that_fails_has_said_no(make, approver):
    output = make(approver=approver).run("cat ../outside")
    assert (output.stdout, output.refusals[0].approval_id) == ("", None)


def test_jobs(session):
    job = session.start("echo ready; until test -e go; do sleep 0.01; done; echo oh >&2; exit 3")
    assert (job.read(None).stdout, job.wait(0.01), job.read().status) == ("ready\n", None, None)
    other = int(session.run("/bin/sleep 600 & echo $!; : > go").stdout)
    assert (job.wait(), job.read().stderr) == (3, "oh\n")
    assert [it.id for it in session.jobs()] == [job.id, other]
    session.job(other).kill()
    assert (session.job(other).wait(), session.job(0)) == (130, None)


def test_closing_or_dropping_a_session_ends_its_jobs():
    with Session(allow_all_commands=True) as session:
        job = session.start("sleep 600")
    assert job.wait(120) == 130
    with pytest.raises(Error, match="closed"):
        session.run("")
    job = Session(allow_all_commands=True).start("sleep 600")
    assert job.wait(120) == 130


def test_rshells_options(work):
    (work / "proc").mkdir()
    (work / "proc/uptime").write_text("7260.00 0.00\n")
    (work / "link").symlink_to("/outside")
    settings = {
        "workspace": work,
        "state_dir": work.parent / "state",
        "allow_paths": [f"{work}:rw"],
        "allow_all_commands": True,
    }
    assert Session(**settings).run("echo x > a").status == 1
    session = Session(
        **settings,
        mode="remediation",
        allow_services=["web:read"],
        proc_path=work / "proc",
        host_prefix=work,
    )
    output = session.run("echo x > outside; cat link; uptime -p")
    assert output.stdout == "x\nup 2 hours, 1 minute\n"
    assert "db.service:read" in session.run("journalctl -u db").stderr
    assert "not allowed" not in session.run("journalctl -u web").stderr


def test_bad_input_is_named(session):
    for settings, error, words in [
        ({"preset": "loose"}, Error, "loose"),
        ({"policy_text": "timeuot = 1"}, Error, "timeuot"),
        ({"timeout": -1}, ValueError, "seconds"),
        ({"allow_commands": "ls"}, TypeError, "allow_commands"),
        ({"allow_services": "web:read"}, TypeError, "allow_services"),
        ({"mode": "write"}, ValueError, "read-only or remediation"),
    ]:
        with pytest.raises(error, match=words):
            Session(**settings)
    with pytest.raises(ValueError, match="not both"):
        session.undo(1, to=0)
    with pytest.raises(TypeError):
        session.run(None)
    assert session.run("if").status == 2


def test_a_folder_and_variables_hold_for_one_call(session, work):
    session.run("mkdir sub; X=old")
    how, seen = {"cwd": "sub", "env": {"X": "new"}}, f"{work}/sub\nnew\n"
    assert session.run("/bin/pwd; /usr/bin/printenv X", **how).stdout == seen
    assert session.exec(["printenv", "PWD", "X"], **how).stdout == seen
    job = session.start("pwd; echo $X", **how)
    assert (job.wait(), job.read().stdout) == (0, seen)
    assert session.run("pwd; echo $X").stdout == f"{work}\nold\n"


def test_check_runs_nothing(session, work):
    check = session.check("echo > a; sudo ls")
    assert [it["decision"] for it in check["findings"]] == ["allow", "allow", "deny"]
    assert check["status"] == 1 and not (work / "a").exists()


def test_an_ask_can_be_approved_later(session):
    def read():
        return session.run("cat ../outside")

    session.approve(read().refusals[0].approval_id)
    assert read().stdout == "outside\n"
    session.approve(read().refusals[0].approval_id, always=True)
    assert [read().stdout, read().stdout] == ["outside\n"] * 2
    with pytest.raises(Error, match="no ask"):
        session.approve("../x")


def test_file_calls_are_judged_masked_and_undone(session, work):
    assert session.write_file("src/a", "1\n2\n2\n").step == 1
    text = session.read_file(work / "src/a", 2, 1)
    assert (text.content, text.next_offset) == ("2\n", 3)
    with pytest.raises(FileError) as raised:
        session.edit_file("src/a", "2", "x")
    assert pickle.loads(pickle.dumps(raised.value)).kind == "many_matches"
    assert session.edit_file("src/a", "1", b"\xff").changes.modified == 1
    assert (work / "src/a").read_bytes() == b"\xff\n2\n2\n"
    session.undo()
    assert (work / "src/a").read_text() == "1\n2\n2\n"

    (work / ".env").write_text("KEY=hunter2hunter2\n")
    assert "hunter2" not in session.read_file(".env").content
    with pytest.raises(FileError) as raised:
        session.read_file("../outside")
    assert raised.value.kind == "refused" and raised.value.refusals[0].approval_id


def test_a_models_mistake_is_an_answer(session):
    for name, arguments in [("run", {"cmd": "ls"}), ("run", "{"), ("run", {"script": "\ud800"})]:
        result = session.call_tool(name, arguments)
        assert result.is_error and json.loads(result.text)["error"]
