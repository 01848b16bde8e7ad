"""Reading Praat's TextGrid files."""

from pathlib import Path

from sedtool.annotations import Annotations
from sedtool.errors import SedtoolError, cause_of
from sedtool.formats.readers.columns import Columns
from sedtool.formats.readers.event_tables import checked_events
from sedtool.messages import warn
from sedtool.wording import plural, quoted_few

SUFFIX = ".textgrid"


def read_textgrid(path: Path, recording: str, columns: Columns) -> Annotations:
    """Each interval with a text is an event. `--column label=` chooses among the tiers."""
    from praatio import textgrid
    from praatio.utilities.errors import PraatioException

    try:
        grid = textgrid.openTextgrid(str(path), True, "silence", "rename")
    except OSError as error:
        raise SedtoolError(f"cannot read {path}: {cause_of(error)}") from None
    except (PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SedtoolError(
            f"{path} is not a whole TextGrid ({error}); in Praat, save it as a text file"
        ) from None
    if grid.minTimestamp < 0:  # praatio would drop the minus signs
        raise SedtoolError(f"{path} starts before 0 s; in Praat, use Shift times to, and save it again")
    chosen = columns.find(grid.tierNames, ["label"])
    columns.record_use(grid.tierNames, chosen)
    events, read = [], []
    for tier in grid.tiers if (only := chosen.get("label")) is None else [grid.tiers[only]]:
        place, marked = f"{path}, tier {tier.name!r}", [entry for entry in tier.entries if entry.label]
        if not isinstance(tier, textgrid.IntervalTier):
            if marked:
                warn(f"{place}: left out {plural(len(marked), 'point')}, since an event needs a length")
            continue
        # Praat's intervals fill their tier, and praatio stops at a cut without a word.
        if (reached_s := tier.entries[-1].end if tier.entries else 0) < tier.maxTimestamp:
            warn(f"{place} stops at {reached_s:g} of {tier.maxTimestamp:g} s; check that the file is whole")
        events += [
            e for entry in marked for e in checked_events(place, entry.label, entry.start, entry.end, 1.0)
        ]
        read += [tier.name] if marked else []
    if len(read) > 1:
        warn(f"{path}: read the tiers {quoted_few(read)} together; --column label=TIER chooses one")
    return Annotations(recording, tuple(events), checked_s=((grid.minTimestamp, grid.maxTimestamp),))
