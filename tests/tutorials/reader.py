"""Follows a tutorial as its reader would, but downloads from a folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

from runs import ROOT

PROGRAM = Path(os.environ["TESSERA_PROGRAM"])
PACKAGE = PROGRAM.parent / "python"
HAS_PACKAGE = (PACKAGE / "tessera/_api.py").exists()
WITH_SLURM = ROOT / "tests/campaign/with-slurm"
# A repository at one commit.
REPOSITORY = re.compile(r"https://raw\.githubusercontent\.com/[\w-]+/[\w-]+/[0-9a-f]{40}")


def script_of(page):
    """The page's blocks in order: commands as they stand, campaign files saved under their names, and Python run."""
    script = ["set -eux"]
    for language, text in re.findall(r"```(sh|toml|python)\n(.*?)```", page, re.DOTALL):
        if language == "toml":
            script.append(f"cat >{text.split()[1]} <<'END'\n{text}END")
        elif language == "python" and (HAS_PACKAGE or "import tessera" not in text):
            script.append(f"{sys.executable} -B <<'END'\n{text}END")
        elif language == "sh" and "pip install" not in text:  # The wheel has a test of its own.
            script.append(text)
    return "\n".join(script)


def follow(name, repository, folder, launcher=()):
    """The folder `repository` stands for the one that the page downloads from. Returns all that was printed."""
    script = REPOSITORY.sub(repository.as_uri(), script_of((ROOT / f"docs/tutorials/{name}.md").read_text()))
    assert "http" not in script, "the page would download from the network"
    finished = subprocess.run(
        [*launcher, "bash", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}", "PYTHONPATH": str(PACKAGE)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout
    return finished.stdout
