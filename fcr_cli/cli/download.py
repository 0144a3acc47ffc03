from pathlib import Path

import click

from fcr_cli.cli.messages import say
from fcr_cli.cli.options import PATH
from fcr_cli.core.errors import SettingError

BERKELEY = "https://www2.eecs.berkeley.edu/Research/Projects/CS/vision/"
LICENCE = (
    "Licence: the Berkeley data is free for non-commercial research and education, with no grant "
    "to redistribute. Cite Martin, Fowlkes, Tal and Malik (ICCV 2001), and for BSDS500 also "
    "Arbelaez, Maire, Fowlkes and Malik (TPAMI 2011)."
)


@click.command("download")
@click.argument(
    "dataset", type=click.Choice(["bsds300", "bsds500", "dinov2"], case_sensitive=False)
)
@click.argument("folder", type=PATH, required=False, metavar="[DIR]")
@click.option("--archive", type=PATH, multiple=True, help="An archive fetched by hand; repeatable.")
@click.option("--url", default=BERKELEY, show_default=True, help="A mirror of Berkeley's folders.")
def command(dataset: str, folder: Path | None, archive: tuple[Path, ...], url: str) -> None:
    """Fetch a Berkeley data set into DIR (default: the current folder), and print its path.

    Archives that are in DIR already are used in place of the network. The model dinov2 goes to
    the Hugging Face cache, and to DIR if one is given, for use with --model.

    \b
    Examples:
      fcr download bsds300 data
      fcr download dinov2 models
    """
    from fcr_cli.files.hub import download_model
    from fcr_cli.models.table import DOWNLOADS

    if dataset in DOWNLOADS:
        if archive or url != BERKELEY:
            raise SettingError(
                "--archive and --url are for data sets; set HF_ENDPOINT for a mirror"
            )
        click.echo(download_model(dataset, folder))
        return
    from fcr_cli.files.datasets.download import SOURCES, download

    say(LICENCE)
    click.echo(download(SOURCES[dataset], folder or Path(), url, archive))
