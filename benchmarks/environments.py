"""The peers' own environments. Some peers are under the GPL or the AGPL, so they only ever run as other processes."""

import compileall
import shutil
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from measure import INCROWD, ROOT, timed

EARLIER = "d5ff618"
FROM_PYPI = ("microagg1d", "pm4py", "quitefastmst", "rustxes")


class Peers(NamedTuple):
    folder: Path

    @property
    def python(self) -> Path:
        home = self.folder / "python"
        if not (home / ".installed").exists():
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
            subprocess.run([home / "bin" / "pip", "install", "--quiet", "pyarrow", *FROM_PYPI], check=True)
            (home / ".installed").touch()
        return home / "bin" / "python"

    @property
    def rscript(self) -> Path:
        home = self.folder / "r"
        if not (home / "bin" / "Rscript").exists():
            tool = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
            if tool is None:
                sys.exit("sdcMicro comes from conda-forge: install micromamba, mamba or conda.")
            subprocess.run([tool, "create", "-y", "-q", "-p", home, "-c", "conda-forge", "r-sdcmicro"], check=True)
        return home / "bin" / "Rscript"

    def versions(self) -> str:
        ask = "import sys, importlib.metadata as m; print(*(f'{p} {m.version(p)}' for p in sys.argv[1:]), sep=', ')"
        in_r = timed(self.rscript, "-e", 'cat(format(packageVersion("sdcMicro")))').output
        return f"sdcMicro {in_r}, {timed(self.python, '-c', ask, *FROM_PYPI).output.strip()}"


def earlier_incrowd(folder: Path) -> tuple[object, ...]:
    """The command that runs an earlier commit, with today's dependencies."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", EARLIER, "src"], stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(folder / EARLIER, filter="data")
    compileall.compile_dir(folder / EARLIER, quiet=1)
    return "env", f"PYTHONPATH={folder / EARLIER / 'src'}", *INCROWD
