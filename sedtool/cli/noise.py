"""sedtool noise"""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from sedtool.cli.each_file import TargetOptions
from sedtool.cli.options.degradation import (
    Bursts,
    Seed,
    Source,
    backgrounds_and_bursts,
    kind_option,
    listed,
    refuse_unused,
    source_files,
)
from sedtool.cli.options.groups import Group
from sedtool.cli.options.input import InputOptions
from sedtool.cli.options.output import OutputOptions
from sedtool.cli.report import ReportOptions
from sedtool.degradations.degradation import Degradation
from sedtool.errors import SedtoolError
from sedtool.formats.text import to_json
from sedtool.records import Recording
from sedtool.store.outputs import check_suffix
from sedtool.wording import plural


def _degradation(
    kind: Annotated[list[str] | None, kind_option("Several make a chain. Default: white.")] = None,
    snr: Annotated[
        float | None, Option(metavar="DB", help="The recording's mean power over the noise's. Default: 10.")
    ] = None,
    per_second: Annotated[
        float | None, Option(metavar="N", help="Clicks or bursts a second. Default: 10 clicks, 1 burst.")
    ] = None,
    source: Source = None,
    bursts: Bursts = None,
    rt60: Annotated[
        float | None,
        Option(metavar="SECONDS", help="The time that reverb takes to fall 60 dB. Default: 0.5."),
    ] = None,
    impulse_response: Annotated[
        str | None, Option("--impulse-response", "--ir", metavar="PATH", help="A recorded room, for reverb.")
    ] = None,
    low: Annotated[
        float | None, Option(metavar="HZ", help="The band's lower edge. With no edges: 300 to 3400.")
    ] = None,
    high: Annotated[float | None, Option(metavar="HZ", help="The band's upper edge.")] = None,
    gain: Annotated[float | None, Option(metavar="DB", help="The change of level. Default: -12.")] = None,
    sigma: Annotated[
        float | None, Option(metavar="X", help="The spread of a warp's knots around 1. Default: 0.2.")
    ] = None,
) -> Degradation:
    if rt60 is not None and impulse_response is not None:
        raise SedtoolError("give either --rt60 or --impulse-response")
    kinds = tuple(listed(kind)) or ("white",)
    backgrounds, burst_files = backgrounds_and_bursts(kinds, source, bursts)
    degradation = Degradation(
        kinds,
        snr_db=Degradation.snr_db if snr is None else snr,
        per_second=per_second,
        backgrounds=backgrounds,
        bursts=burst_files,
        rt60_s=Degradation.rt60_s if rt60 is None else rt60,
        impulse_responses=source_files(impulse_response),
        low_hz=low,
        high_hz=high,
        gain_db=Degradation.gain_db if gain is None else gain,
        sigma=Degradation.sigma if sigma is None else sigma,
    )
    given = {"--snr": snr, "--per-second": per_second, "--source": source, "--bursts": bursts, "--rt60": rt60}
    given |= {"--impulse-response": impulse_response, "--low": low, "--high": high, "--gain": gain}
    refuse_unused(kinds, given | {"--sigma": sigma})
    return degradation


def noise(
    inputs: InputOptions,
    degradation: Annotated[Degradation, Group(_degradation)],
    *,
    seed: Seed = 0,
    targets: TargetOptions,
    outputs: OutputOptions,
    report: ReportOptions,
) -> None:
    """Write noisy or otherwise degraded copies of recordings.

    Copies are .wav, .flac or .aiff. A JSON line for each records what was done.

    \b
    Example:
      sedtool noise street.ogg --kind pink --snr 10 --seed 1 -o noisy.wav
      sedtool noise recordings/ --kind reverb --rt60 0.8 --kind background --source cafe/ --out-dir noisy/
    """
    from sedtool.audio.encode import SUFFIXES
    from sedtool.degradations.copies import write_degraded

    if targets.output:
        check_suffix(targets.output, SUFFIXES)
    elif not targets.out_dir:
        raise SedtoolError("say where the result goes, with -o FILE or --out-dir DIR")
    recordings = inputs.recordings(report, outputs)
    outputs.protect(degradation.sources)
    paths = targets.plan(
        outputs, recordings, lambda name: name if Path(name).suffix.lower() in SUFFIXES else f"{name}.wav"
    )

    def job(recording: Recording) -> tuple[str, Iterable[str]]:
        record = write_degraded(
            recording, degradation, seed, paths[recording], partial(targets.open, outputs)
        )
        return to_json(record), record["warnings"]

    targets.run(job, recordings, report)
    report.finish(f"wrote {plural(report.done, 'recording')} with {', '.join(degradation.kinds)}")
