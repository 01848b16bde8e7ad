"""sedtool cache"""

from typing import Annotated

from typer import Option


def cache(
    clear: Annotated[
        bool, Option("--clear", help="Delete the cached scores. Downloaded weights stay.")
    ] = False,
) -> None:
    """Show or clear the score cache.

    SEDTOOL_CACHE_DIR moves it, and SEDTOOL_CACHE_MB sets its limit.

    \b
    Example:
      sedtool cache --clear
    """
    from sedtool.scoring.cache import ScoreCache
    from sedtool.store.atomic import write_errors
    from sedtool.store.notes import clear_notes

    scores = ScoreCache()
    if clear:
        with write_errors(scores.folder):
            scores.clear()
            clear_notes()
    sizes = [entry.size_bytes for entry in scores.entries().values()]
    print(f"folder: {scores.folder}")
    print(f"entries: {len(sizes):,}")
    print(f"size: {sum(sizes) / 1e6:,.1f} MB of at most {scores.limit_bytes / 1e6:,.0f} MB")
