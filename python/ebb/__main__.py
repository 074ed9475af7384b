"""The command `ebb`: what `ebb.report` and `ebb.jit` do, for a program in a file."""

import argparse
import inspect
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax

from ebb._core.errors import Error
from ebb._core.options import Options, parse_options
from ebb._files import formats, output, platforms
from ebb._files.stand_in import open_program, start_backend
from ebb._fit import fit
from ebb._program import Program
from ebb._report import Report

_FILE_HELP = (
    "StableHLO text or bytecode, a portable artifact, a serialized jax.export.Exported or HLO "
    "text; - for standard input"
)
_BUDGET_HELP = "what each device may hold: a size such as 40GiB, a share such as 60%%, or min"


def _parse_positions(text: str) -> list[int]:
    if not re.fullmatch(r"[\d, ()]+", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"write positions as in 0,1, not {text!r}")
    return list(map(int, re.findall(r"\d+", text)))


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ebb", description="Makes a saved program fit a memory budget."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in (
        ("report", "say what holds the memory, after fitting if there is a budget"),
        ("fit", "write a program that XLA compiles within the budget"),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose)
        add = command.add_argument
        add("file", metavar="FILE", help=_FILE_HELP)
        if name == "fit":
            where = "gets the format of FILE, or StableHLO text if only its name ends in .mlir"
            add("-o", "--output", required=True, metavar="OUT", help=where)
        add("--budget", metavar="SIZE", help=_BUDGET_HELP)
        add("--host-budget", metavar="SIZE", help="what each device may put in the host's memory")
        add("--device", metavar="NAME", help="compile for a card such as h100, without having one")
        add("--card", help="whose rates plans are weighed by: a name, or a JSON file")
        add(
            "--donate-argnums",
            type=_parse_positions,
            default=(),
            metavar="N,...",
            help="parameters to donate, besides those that FILE donates",
        )
        add("--html", metavar="PAGE", help="also write the report as a web page")
        add("--tradeoff", action="store_true", help="show there what each lower peak would cost")
        add("--pure", action="append", metavar="TARGET", help="a custom call that may run again")
        add("--max-work", type=float, metavar="N", help="the most time, as a multiple (4)")
        add("--effort", choices=("fast", "default", "high"), help="how long to search for a plan")
        for option, meaning in (
            ("--split", "whether values may be computed in chunks (they may)"),
            ("--repeat-collectives", "whether a collective may run again (it may)"),
        ):
            add(option, action=argparse.BooleanOptionalAction, help=meaning)
    return parser


def _join_units(words: Sequence[str]) -> list[str]:
    """The shell cuts `--budget 40 GiB` in two."""
    joined: list[str] = []
    for word in words:
        has_amount = re.search(r"(^|\0)--(host-)?budget[=\0][\d.e+]+$", "\0".join(joined[-2:]))
        is_unit = re.fullmatch(r"[kmgtp](i?b?)|b|bytes?|%", word, re.IGNORECASE)
        if has_amount and is_unit and not Path(word).is_file():
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _get_options(arguments: argparse.Namespace) -> Options:
    names = inspect.signature(parse_options).parameters
    given = {k: v for k, v in vars(arguments).items() if k in names and v is not None}
    if "pure" in given:
        given["pure"] = [name for names in given["pure"] for name in names.split(",")]
    try:
        return parse_options(**given)
    except OSError as error:
        raise Error(f"cannot read {arguments.card!r}: {error.strerror}") from None


def _check_files(arguments: argparse.Namespace, options: Options) -> None:
    outputs = {"-o": getattr(arguments, "output", None), "--html": arguments.html}
    inputs = {"the module": arguments.file}
    if options.card and options.card.contents is not None:
        inputs["the card"] = arguments.card
    output.check({option: path for option, path in outputs.items() if path is not None}, inputs)


def _pick_platform(file: formats.File, options: Options) -> formats.File:
    if not file.platforms:
        return file
    platform = "gpu" if options.device else start_backend(file)[0].platform
    index = platforms.find(file, platform)
    if index is None:
        advice = "; --device h100, or another card, compiles for a GPU" * ("cuda" in file.platforms)
        warnings.warn(
            f"{file.name} is exported for {', '.join(file.platforms)}, but these figures are for a "
            f"{platform.upper()}{advice}",
            stacklevel=1,
        )
    return platforms.specialize(file, index or 0) if len(file.platforms) > 1 else file


def _encode(arguments: argparse.Namespace, file: formats.File, module: Any) -> bytes:
    wants_text = arguments.output.endswith(".mlir") and not arguments.file.endswith(".mlir")
    return formats.to_text(module) if wants_text else file.encode(module)


def _explain_use(file: formats.File, program: Program) -> list[str]:
    """A file cannot hold the options that the budget was checked under."""
    name, notes = "xla_disable_hlo_passes", []
    if passes := program.compiler_options.get(name):
        notes.append(
            f'compile it with compiler_options={{"{name}": "{passes}"}}, or under '
            f"XLA_FLAGS=--{name}={passes}, so that XLA keeps to the plan"
        )
    if file.platforms and any(info.donated for info in jax.tree.leaves(program.lowered.args_info)):
        notes.append("the peak counts on donation, so donate the same in the jax.jit that calls it")
    return notes


def _respell(message: object) -> str:
    """Messages name keywords, such as `device="h100"`, and here those are flags."""

    def to_flag(found: re.Match[str]) -> str:
        value = re.sub(r"[\"'() ]", "", found[2]).rstrip(",")
        return f"--{found[1].replace('_', '-')} {value}"

    names = "budget|host_budget|device|card|max_work|pure|donate_argnums"
    return re.sub(rf'(?<![\w-])({names})=("[^"]*"|\([^)]*\)|[\d.]*\d)', to_flag, str(message))


def _run(arguments: argparse.Namespace) -> None:
    options = _get_options(arguments)
    _check_files(arguments, options)
    if options.device:
        # Otherwise JAX drops its CUDA plugin where there is no GPU, or takes a GPU that there is.
        jax.config.update("jax_platforms", "cpu")
    file, writes = formats.read(arguments.file), arguments.command == "fit"
    if writes and file.is_abridged:
        raise Error(
            f"{file.name} leaves out the values of large constants, so a fitted program would "
            'compute something else. Save it with lowered.as_text("hlo"), or dump it with '
            "--xla_dump_large_constants"
        )
    file = _pick_platform(file, options)
    with open_program(file, options, arguments.donate_argnums) as program:
        outputs, notes = [], []
        if writes or options.budget or options.host_budget:
            result = fit(program)
            report = Report(program, result, arguments.tradeoff)
            if writes:
                module = result.trial.compiled.lowered.compiler_ir()
                outputs.append((arguments.output, _encode(arguments, file, module)))
                notes = [f"wrote {arguments.output}", *_explain_use(file, program)]
        else:
            report = Report(program, program.compile(program.plain), arguments.tradeoff)
        if arguments.html:
            outputs.append((arguments.html, report._page.encode()))
        text = _respell(report)
    for path, data in outputs:
        output.write(path, data)
    print(text, file=sys.stderr if any(path == "-" for path, _ in outputs) else sys.stdout)
    for note in notes:
        print("ebb:", note, file=sys.stderr)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"ebb: warning: {_respell(message)}", file=sys.stderr)


def main(words: Sequence[str] | None = None) -> int:
    arguments = _make_parser().parse_args(_join_units(sys.argv[1:] if words is None else words))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _run(arguments)
    except jax.errors.JaxRuntimeError as error:
        reason = "\n".join(line[:400] for line in str(error).splitlines()[:5])
        print(f"ebb: error: XLA cannot compile {arguments.file}: {reason}", file=sys.stderr)
        if not arguments.device:
            print("ebb: if it is for a GPU, add --device h100, or another card", file=sys.stderr)
        return 1
    except (Error, ValueError) as error:
        print(f"ebb: error: {_respell(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        # An ordinary exit would wait for XLA, whose compile goes on in a thread.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    return 0


if __name__ == "__main__":
    sys.exit(main())
