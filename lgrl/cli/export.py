"""`lgrl export`."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from lgrl.cli.arguments import CommandParser, add_trust_option, validate_output_file
from lgrl.cli.sentence_options import add_sentence_options, get_config_overrides
from lgrl.cli.startup import import_training
from lgrl.pretrained import get_default_output_path


def main(arguments: Sequence[str]) -> None:
    parser = CommandParser(prog="lgrl export", description="Write a run's policy as a file that runs without lgrl.")
    parser.add_argument("run_dir", metavar="RUN_DIR")
    parser.add_argument("--out", type=Path, metavar="FILE", help="an .onnx or .pt2 file; by default RUN_DIR/agent.onnx")
    parser.add_argument(
        "--mission", action="append", default=[], metavar="SENTENCE", help="also write this sentence's vectors"
    )
    add_sentence_options(parser)
    parser.add_argument("--ckpt_path", default="best", metavar="FILE", help="best (the default), last, or a file")
    add_trust_option(parser)
    options = parser.parse_args(arguments)
    output_path = validate_output_file(
        options.out or get_default_output_path(options.run_dir, "agent.onnx"), ".onnx", ".pt2"
    )
    sentences = [" ".join(sentence.split()) for sentence in options.mission]
    if not all(sentences):
        parser.error("a --mission is empty")

    import_training()
    from lgrl.analysis.export import OUTPUTS, export_policy
    from lgrl.training.loading import open_run

    run = open_run(options.run_dir, options.trust, options.ckpt_path, **get_config_overrides(options))
    with closing(run.task):
        inputs, table_path, text_paths = export_policy(run.agent, output_path, sentences)
    print(f"Policy: {output_path}\nInputs, in this order:")
    for name, example in inputs.items():
        shape = ", ".join(["batch", *map(str, example.shape[1:])])
        print(f"  {name}: {str(example.dtype).removeprefix('torch.')} [{shape}]")
    print(f"Outputs: {', '.join(OUTPUTS)}\nActions: {', '.join(run.task.actions)}")
    if table_path:
        print(f"Missions' vectors: {table_path}")
    if text_paths:
        print("Text encoder, for any sentence: {}\nIts tokenizer: {}".format(*text_paths))
    elif table_path and run.task.paraphrase_corpus:
        print("To export an agent that takes any sentence, run lgrl align first, without --model.")
    for sentence in dict.fromkeys(sentences):
        assert run.agent.missions is not None
        if (substitute := run.agent.missions.resolve_instruction(sentence)) != sentence:
            cosines = ", ".join(
                f"{goal} {cosine:.2f}" for goal, _, cosine in run.agent.missions.rank_instructions(sentence)[:2]
            )
            print(
                f'"{sentence}" has the vector of "{substitute}", which the agent is given in its place '
                f"(cosines: {cosines}). --literal stores its own."
            )
