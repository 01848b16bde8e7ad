"""Which recordings the starter learns from, and what each is taken to be."""

import re
from pathlib import Path

from training import synthesis

SPEECH = "Speech"
MUSIC = "Music"
# Two roles that are no label: both teach the network to stay quiet.
OTHER = "other"
BACKGROUND = "background"

CLIP_ROLES = {
    "car_horn": "Vehicle horn, car horn, honking",
    "cat": "Cat",
    "chainsaw": "Chainsaw",
    "church_bells": "Church bell",
    "clock_tick": "Tick-tock",
    "crying_baby": "Baby cry, infant cry",
    "dog": "Dog",
    "glass_breaking": "Glass",
    "helicopter": "Helicopter",
    "rooster": "Chicken, rooster",
    "siren": "Siren",
    "sneezing": "Sneeze",
    "snoring": "Snoring",
    "thunderstorm": "Thunder",
    "chirping_birds": OTHER,
    "crackling_fire": BACKGROUND,
    "rain": BACKGROUND,
    "sea_waves": BACKGROUND,
}

TRAINING_PACKAGES = (
    "0ad-data",
    "bucklespring-data",
    "caveexpress-data",
    "colobot-common-sounds",
    "deepin-sound-theme",
    "drascula-music",
    "fillets-ng-data",
    "fillets-ng-data-cs",
    "fillets-ng-data-nl",
    "flare-game",
    "hedgewars-data",
    "hyperrogue-music",
    "ktuberling-data",
    "libreoffice-common",
    "lincity-ng-data",
    "lugaru-data",
    "megaglest-data",
    "redeclipse-data",
    "scratch",
    "singularity-music",
    "sound-theme-freedesktop",
    "tuxpaint-stamps-default",
    "ufoai-sound",
    "warmux-data",
    "wesnoth-1.16-data",
    "widelands-data",
)

# The first pattern found in a file's path gives its role; None leaves the file out.
PATH_ROLES = (
    (
        r"voices/(Robot|Singer)/|scratch.*/(Vocals|Instruments)/|audio-channel|symbols/|redeclipse.*glass",
        None,
    ),
    (r"civ_dog_|/Bark\d?\.ogg|/Dog\d\.wav|dogs/dog\.ogg", "Dog"),
    (r"/(Cat\.mp3|Kitten\.wav|Meow\.wav|blackcat\.ogg)", "Cat"),
    (r"/[Rr]ooster\.", "Chicken, rooster"),
    (r"/BabyCry\.", "Baby cry, infant cry"),
    (r"/Sneeze-", "Sneeze"),
    (r"/breakglass\d", "Glass"),
    (r"/thunder_?\d+\.ogg|/lightningbolt\.ogg", "Thunder"),
    (r"/BellToll\.", "Church bell"),
    (r"/firetruck\.ogg", "Siren"),
    (r"_desc|ktuberling|fillets-ng-data-(cs|nl)|hedgewars.*/voices/|/(voice|announcer)/", SPEECH),
    (r"/[Mm]usic( Loops)?/|drascula|/hr3?-|_music", MUSIC),
)

# Synthesiser, role, number of sounds.
SYNTHETIC = (
    (synthesis.siren, "Siren", 120),
    (synthesis.car_horn, "Vehicle horn, car horn, honking", 60),
    (synthesis.church_bell, "Church bell", 60),
    (synthesis.clock, "Tick-tock", 80),
    (synthesis.helicopter, "Helicopter", 80),
    (synthesis.knocks, OTHER, 300),
    (synthesis.clatter, OTHER, 400),
    (synthesis.scrape, OTHER, 300),
    (synthesis.beeper, OTHER, 400),
    (synthesis.bell_ringer, OTHER, 150),
    (synthesis.chime, OTHER, 250),
    (synthesis.machine, BACKGROUND, 200),
    (synthesis.steady_noise, BACKGROUND, 150),
)


def role_of(path: Path) -> str | None:
    matches = (role for pattern, role in PATH_ROLES if re.search(pattern, path.as_posix()))
    return next(matches, OTHER)
