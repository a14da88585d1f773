"""Under --json, a mistake in the arguments is a refusal like any other."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

_WANTS_JSON = "wants_json"


class Program(click.Group):
    """It looks for --json itself, because parsing may stop before reaching it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_WANTS_JSON] = "--json" in args
        with _mistakes_as_json(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _mistakes_as_json(ctx):
            return super().invoke(ctx)


@contextmanager
def _mistakes_as_json(click_context: click.Context) -> Iterator[None]:
    try:
        yield
    except click.ClickException as error:
        if click_context.meta[_WANTS_JSON]:
            click.echo(json.dumps({"error": error.format_message()}))
        raise
