"""The command line. Workflows are imported inside commands, so that --help is instant."""

import click

from tracejury.cli import (
    comparing,
    data,
    draft_commands,
    explaining,
    fields,
    gates,
    import_results,
    live,
    notes,
    quality,
    queue,
    rates,
    reading_changes,
    reports,
    rubrics,
    scorers,
    scoring,
    scoring_api,
    search,
    serve,
    topics,
    trying,
    upkeep,
    users,
)
from tracejury.cli.common import shared_options
from tracejury.cli.usage import Program
from tracejury.terminal import make_logs_harmless, speak_unicode


@click.group(
    cls=Program, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="tracejury")
@serve.options
@shared_options
@click.pass_context
def main(click_context: click.Context, /, **serve_options: object) -> None:
    """Score, inspect and label AI conversations. With no command, opens the dashboard.

    Exit status: 0 done, 1 done in part or a check failed, 2 refused.
    """
    speak_unicode()
    make_logs_harmless()
    if click_context.invoked_subcommand is None:
        click_context.invoke(serve.serve, **serve_options)


for command in (
    serve.serve,
    *data.COMMANDS,
    *draft_commands.COMMANDS,
    search.search,
    *topics.COMMANDS,
    fields.fields,
    fields.views,
    *explaining.COMMANDS,
    import_results.import_results,
    *scoring.COMMANDS,
    queue.queue,
    *notes.COMMANDS,
    *rates.COMMANDS,
    *reports.COMMANDS,
    gates.check,
    *comparing.COMMANDS,
    *reading_changes.COMMANDS,
    *quality.COMMANDS,
    rubrics.rubric,
    scorers.scorers,
    users.user,
    live.watch,
    scoring_api.scoring_api,
    *trying.COMMANDS,
    *upkeep.COMMANDS,
):
    main.add_command(command)
