import gc
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import Any

import click

from fcr_cli.cli.messages import say
from fcr_cli.cli.options import (
    MEANING_OPTIONS,
    MEANINGS,
    PATH,
    THREADS_OPTION,
    Checked,
    method_option,
    request_from,
    setting_options,
)
from fcr_cli.core.settings import whole
from fcr_cli.core.words import counted
from fcr_cli.methods.registry import DEFAULT_LEARNER, HIERARCHIES


@click.command("label")
@click.argument("folder", type=PATH)
@click.option("-o", "--output", type=PATH, help="Folder of the marks.  [default: FOLDER/marks]")
@click.option("--port", type=Checked(whole(0, 65535)), default=0, help="[default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--marks", type=PATH, help="Start from these, in any format that `learn` reads.")
@MEANING_OPTIONS
@method_option(HIERARCHIES, DEFAULT_LEARNER)
@THREADS_OPTION
@setting_options(HIERARCHIES, ["bands", "range", "model"])
def command(
    folder: Path,
    output: Path | None,
    port: int,
    no_browser: bool,
    marks: Path | None,
    threads: int | None,
    **flags: Any,
) -> None:
    """Mark the photos in FOLDER in your browser, with suggestions that improve as you go.

    Every edit is saved at once. Give the marks to `learn` or `evaluate`, or export them.

    \b
    Examples:
      fcr label photos
      fcr label photos -o marks --names cat,dog
      fcr label photos --marks labelme --method tree --no-browser
    """
    meanings = {name: flags.pop(name) for name in MEANINGS}
    flags |= {"method": flags["method"] or DEFAULT_LEARNER, "force": False}
    request, output = request_from(flags, threads=threads), output or folder / "marks"
    from fcr_cli.app.server import Server
    from fcr_cli.app.studio import Studio
    from fcr_cli.run.learn import Options

    studio = Studio(folder, output, marks, Options(**meanings), request)
    server = Server(studio, port)
    gc.freeze()
    gc.set_threshold(1000)  # the imports are done, and this command runs for hours
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say(f"Marking {counted(len(studio.photos), 'image')} into {output}. Stop with Ctrl-C.")
    click.echo(server.address)
    with studio:
        if not no_browser:
            click.launch(server.address)
        server.run()
    words = ["fcr", "learn", str(folder), "--marks", str(output), "--unmarked", "ignore"]
    say(f"Stopped. To learn from the marks: {shlex.join(words)} -o classes.fcr")
    sys.stdout.flush()
    os._exit(0)  # all is saved, and a network that is running cannot be interrupted
