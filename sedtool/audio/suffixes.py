"""Which files in a folder are recordings."""

import os
import re
from contextlib import suppress


def _suffixes(*lists: str) -> frozenset[str]:
    return frozenset(f".{suffix}" for suffix in " ".join(lists).split())


AUDIO_SUFFIXES = _suffixes(
    "3g2 3ga 3gp 3gpp aac ac3 aif aifc aiff amr ape au awb bwf caf eac3 flac m4a m4b mka mp2 mp3 oga ogg",
    "oggflac opus rf64 snd sph spx w64 wav wave weba wma wv",
    "asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv webm wmv",
)
# Field recorders' and dictation machines' own formats, bare samples, and rare codecs.
_OTHER_AUDIO = _suffixes(
    "w4v wac zc sud dtg dss ds2 dvf msv vox pcm raw ul al gsm g722 g729 qcp silk",
    "dff dsf dts m4p m4r mp1 mpc mpga ra rm sd2 shn tak tta voc",
)
_NEVER_AUDIO = _suffixes("csv eaf html jpeg jpg json jsonl log md npy npz pdf png py textgrid tsv txt xml")
_AUDIO_START = re.compile(rb"(RIF[FX]|RF64)....WAVE|FORM....AIF|fLaC|OggS|ID3[\2-\4]|#!AMR|caff\0", re.DOTALL)


def is_other_recording(path: str, suffix: str) -> bool:
    """Whether a file with none of the AUDIO_SUFFIXES seems to hold sound all the same."""
    if suffix not in _NEVER_AUDIO and os.path.isfile(path):
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            return suffix in _OTHER_AUDIO or bool(_AUDIO_START.match(file.read(12)))
    return False
