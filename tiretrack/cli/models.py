"""`tiretrack models`."""

from typing import Annotated

import typer

from tiretrack.cli.common import show


def models(
    download: Annotated[
        bool, typer.Option("--download", help="Fetch what they need, to work offline.")
    ] = False,
) -> None:
    """List the models: what each learned from, how it measured, and what it has yet to download.

    Example: tiretrack models --download
    """
    from tiretrack.models import registry

    for each in registry.models(download):
        lines = [f"{each.name}: {each.summary}"]
        if each.trained_on is None:
            lines.append(f"Ships no weights. Train it with: {registry.train_command(each.name)}")
        else:
            lines.append(f"Trained on {each.trained_on}")
            lines += [f"{name}: {figure}" for name, figure in each.measured.items()]
            needs = f"downloads {each.needs} on first use" if each.needs else "needs no download"
            lines.append(f"{each.size_bytes / 2**20:.1f} MiB, {needs}")
        show("\n  ".join(lines) + "\n")
