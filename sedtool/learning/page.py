"""The report of `train`: the figures, and the worst mistakes to see and hear."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from sedtool.audio.decode import open_audio
from sedtool.audio.sound import Sound
from sedtool.errors import RecordingError, cause_of
from sedtool.formats.html import add, add_picture, add_player, add_table, new_page, page_text
from sedtool.learning.mistakes import Mistake, Mistakes
from sedtool.learning.summary import figures_table, remarks
from sedtool.models.card import Card
from sedtool.models.settings import ModelSettings
from sedtool.pictures.excerpt import excerpt_png
from sedtool.records import Event

_MOST_PICTURES, _MOST_ROWS = 6, 100
_BESIDE_S, _LONGEST_S = 1.0, 10.0
_PEAK = 0.7
_METHOD = (
    "Each recording was checked by a network that was trained without it. A found event is right if it has "
    "the label of an annotated one, and they share half of the time that they cover."
)


def report_page(card: Card, mistakes: Mistakes, model: ModelSettings) -> str:
    root, body = new_page(title := f"Training on {card.base}", inputs=card.inputs)
    add(body, "h1", title)
    add(body, "p", _METHOD)
    add_table(body, figures_table(card.labels))
    for remark in remarks(card.labels):
        add(body, "p", remark)
    sections = (
        (
            "Worst misses",
            "Annotated, and not found. More examples like these would help most.",
            mistakes.misses,
        ),
        (
            "Worst false alarms",
            "Found, and not annotated so. Some may be events that were overlooked.",
            mistakes.false_alarms,
        ),
        (
            "Annotations to check",
            "Repeated runs, on the audio and on altered copies, all disagree with these. "
            "Each is a slip, or unlike the other examples.",
            mistakes.disputed,
        ),
    )
    for heading, meaning, some in sections:
        add(body, "h2", f"{heading} ({len(some):,})")
        add(body, "p", meaning if some else "None.")
        row = add(body, "div", class_="row")
        for mistake in some[:_MOST_PICTURES]:
            _add_mistake(add(row, "figure", style="width:560px;max-width:100%"), mistake, model)
    if mistakes.disputed:
        add_table(body, _rows(mistakes.disputed[:_MOST_ROWS]))
    return page_text(root)


def _add_mistake(figure: Element, mistake: Mistake, model: ModelSettings) -> None:
    piece, label = mistake.piece, mistake.event.label

    def placed(events: Iterable[Event]) -> list[Event]:
        return [
            replace(e, onset_s=piece.start_s + e.onset_s, offset_s=piece.start_s + e.offset_s)
            for e in events
            if e.label == label
        ]

    (event,) = placed([mistake.event])
    caption = f"{label}, {piece.recording.name}, {event.onset_s:.2f} to {event.offset_s:.2f} s"
    caption += f": score {event.confidence:.2f}"
    caption += f", sounds like {mistake.sounds_like}" if mistake.sounds_like else ""
    add(figure, "figcaption", caption)
    start_s = max(0, event.onset_s - _BESIDE_S)
    span_s = start_s, min(event.offset_s + _BESIDE_S, start_s + _LONGEST_S)
    try:
        with open_audio(piece.recording.path) as stream:
            sound = Sound.mono(stream, model.spec.rate_hz, model.channel, span_s)
    except (OSError, RecordingError) as error:  # it was moved meanwhile, which must not cost the model
        add(figure, "p", f"It can no longer be read: {cause_of(error)}")
        return
    add_picture(
        figure, excerpt_png(sound, start_s, event, placed(piece.truth.events), placed(mistake.found)), caption
    )
    add_player(
        figure, sound.read(0, sound.frames)[:, 0] * (_PEAK / (sound.peak or 1)), sound.rate_hz, caption
    )


def _rows(disputed: Sequence[Mistake]) -> list[Sequence[object]]:
    rows: list[Sequence[object]] = [("recording", "onset (s)", "offset (s)", "label", "score", "sounds like")]
    for piece, event, _, sounds_like in disputed:
        times = (f"{piece.start_s + time_s:.2f}" for time_s in (event.onset_s, event.offset_s))
        rows.append((piece.recording.name, *times, event.label, f"{event.confidence:.2f}", sounds_like))
    return rows
