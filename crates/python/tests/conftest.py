import tempfile
from pathlib import Path

import pytest
from belay_shell import Session


@pytest.fixture
def work():
    """A workspace beside `outside`. It is not under /tmp, which has rules of its own."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        top = Path(name).resolve()
        (top / "work").mkdir()
        (top / "outside").write_text("outside\n")
        yield top / "work"


@pytest.fixture
def make(work):
    made = []

    def make(**settings):
        state = work.parent / "state"
        made.append(Session(preset="workspace", workspace=work, state_dir=state, **settings))
        return made[-1]

    yield make
    for session in made:
        session.close()


@pytest.fixture
def session(make):
    return make()
