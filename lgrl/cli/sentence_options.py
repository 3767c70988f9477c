"""The options of the commands that give a trained agent new sentences."""

from argparse import ArgumentParser, Namespace
from functools import partial

from lgrl.cli.arguments import log_message
from lgrl.config import Config, read_encoder_block


def add_sentence_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--literal", action="store_true", help="use the sentence's own vector, not the nearest trained instruction's"
    )
    parser.add_argument("-c", "--config", metavar="NAME", help="an encoder with more words, of the run's own space")


def get_config_overrides(options: Namespace) -> Config:
    """Return the changes to the run's config that `--literal` and `--config` request."""
    from lgrl.runs.directory import RunDirectory, open_stored_config

    overrides: Config = {"network": {"nearest_phrasing": False}} if options.literal else {}
    if not options.config:
        return overrides
    encoder = read_encoder_block(options.config, partial(open_stored_config, trust=options.trust, needs_encoder=True))
    if RunDirectory(options.run_dir).read_config(options.trust)["encoder"] != read_encoder_block("encoder/subword"):
        return overrides | {"encoder": encoder}
    log_message(f"This run's encoder reads any words, so {options.config} is not used.")
    return overrides
