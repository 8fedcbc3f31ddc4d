"""Running commands as a user would: outside this environment, and with a real JupyterLab server."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import psutil
import pytest

from tools.notebooks.cells import ROOT

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
FIRST_NOTEBOOK = "notebooks/00_start.ipynb"
INHERITED = ("VIRTUAL_ENV", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "MAKE", "MFLAGS", "JUPYTER", "PYTEST")


def user_environment(**extra):
    return {name: value for name, value in os.environ.items() if not name.startswith(INHERITED)} | extra


def run(*command, cwd, status=0):
    done = subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=user_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=1500,
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def program(*names):
    """The first of these programs that is installed; skips the test if none is."""
    search = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / SCRIPTS)])
    found = next(filter(None, (shutil.which(name, path=search) for name in names)), None)
    return found or pytest.skip(f"needs {' or '.join(names)}")


def snapshot(folder):
    """A new git repository that holds the tracked files as they are now, committed or not."""
    git = program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    for name in run(git, "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run(git, "init", cwd=folder)
    run(git, "add", ".", cwd=folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    run(git, *author, "commit", "--no-verify", "-m", "Snapshot", cwd=folder)
    return folder


def install(requirement, folder):
    """Installs into a new environment, and gives its `ascendsim` command."""
    uv = program("uv")
    run(uv, "venv", "--python", sys.executable, folder / "env", cwd=folder)
    run(uv, "pip", "install", "--python", folder / "env", requirement, cwd=folder)
    return folder / "env" / SCRIPTS / "ascendsim"


class Server:
    def __init__(self, info):
        self.info = info

    def get(self, path, *, token=True):
        """The response's final URL and its body."""
        headers = {"Authorization": f"token {self.info['token']}"} if token else {}
        request = urllib.request.Request(self.info["url"] + path, headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as response:
            return response.url, response.read()

    def json(self, path):
        return json.loads(self.get(path)[1])


@contextlib.contextmanager
def serving(*command, cwd, home):
    """Runs a command that starts JupyterLab, for a user whose own "python3" kernel belongs to another environment."""
    (home / "data/kernels/python3").mkdir(parents=True)
    stray = {"argv": ["another-python"], "display_name": "Another", "language": "python"}
    (home / "data/kernels/python3/kernel.json").write_text(json.dumps(stray), encoding="utf-8")
    environment = user_environment(
        JUPYTER_DATA_DIR=str(home / "data"), JUPYTER_CONFIG_DIR=str(home / "config"), JUPYTER_PREFER_ENV_PATH="0"
    )
    with (home / "log").open("wb") as log:
        process = psutil.Popen(
            [str(word) for word in command], cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        yield wait_for_server(process, home)
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            for member in family:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            psutil.wait_procs(family, timeout=10)


def wait_for_server(process, home):
    deadline = time.monotonic() + 900
    while process.poll() is None and time.monotonic() < deadline:
        for file in (home / "data/runtime").glob("jpserver-*.json"):
            with contextlib.suppress(ValueError, OSError):
                server = Server(json.loads(file.read_text(encoding="utf-8")))
                server.get("api/status")
                return server
        time.sleep(0.5)
    pytest.fail((home / "log").read_text(encoding="utf-8", errors="replace"))


def assert_serves_the_course(server, folder):
    assert Path(server.info["root_dir"]) == folder
    assert server.get("")[0].split("?")[0].endswith(f"/lab/tree/{FIRST_NOTEBOOK}")
    cells = server.json(f"api/contents/{FIRST_NOTEBOOK}")["content"]["cells"]
    assert {cell["metadata"]["trusted"] for cell in cells if cell["cell_type"] == "code"} == {True}
    assert server.json("api/kernelspecs/python3")["spec"]["argv"][0] == "python"
    viewers = server.json("lab/api/settings/@jupyterlab/docmanager-extension:plugin")["schema"]["properties"]
    assert viewers["defaultViewers"]["default"] == {"markdown": "Markdown Preview"}

    sockets = psutil.Process(server.info["pid"]).net_connections()
    listening = {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}
    assert listening and listening <= {"127.0.0.1", "::1"}
    with pytest.raises(urllib.error.HTTPError, match="403"):
        server.get(f"api/contents/{FIRST_NOTEBOOK}", token=False)
