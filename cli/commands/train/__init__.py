"""`capscope train`."""

import typer

from capscope.cli.commands.train import captioners, judge, match, parser, selector

_RESUMES = "Run again after an interruption, it goes on where it stopped."

app = typer.Typer(help="Train a model.", no_args_is_help=True, rich_markup_mode=None)
app.command(epilog=_RESUMES)(captioners.densecap)
app.command("nic", help="Train NIC, an LSTM that writes one caption for a whole image.", epilog=_RESUMES)(
    captioners.whole_image
)
app.command(
    "retrieval",
    help="Train a joint embedding that gives an image one of its training captions.",
    epilog=_RESUMES,
)(captioners.whole_image)
app.command()(parser.parser)
app.command()(selector.selector)
app.command()(match.match)
app.command()(judge.judge)
