"""What the subcommands' options have in common."""

import click

from talktag.settings.sizes import number_or_band

plane_option = click.option(
    "--plane", type=number_or_band, metavar="N", help="Of FITS cubes: its number, from 1, or the name of its band."
)


class Command(click.Command):
    """An option with `multiple=True` takes every word up to the next option, so that `--comments *.json` works."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        several = {name for each in self.params if each.multiple for name in each.opts}
        option, spread = "", list[str]()
        for word in args:
            if word.startswith("-"):
                option = word
            elif option in several and spread[-1] != option:
                spread.append(option)
            spread.append(word)
        return super().parse_args(ctx, spread)
