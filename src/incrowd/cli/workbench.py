"""`incrowd workbench`"""

from pathlib import Path
from typing import Annotated

import typer

from incrowd.cli.terminal import say, write
from incrowd.core.extras import require_extra


def workbench(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The only folder that it reads and writes.")] = Path(),
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="With 0, any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the link.")] = True,
) -> None:
    """Work in the browser, on this machine alone. It prints a link that only you may have."""
    require_extra("workbench", "fastapi", "tomli_w", "uvicorn")
    from incrowd.workbench.web.serving import serve

    def announce(link: str) -> None:
        write(link)
        say("Whoever has this link can see the data in the folder. Ctrl-C stops the workbench.")

    serve(folder, port, announce, opens_browser=browser)
    say("Stopped.")
