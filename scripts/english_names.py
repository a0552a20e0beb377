"""Rebuilds src/secondtake_core/privacy/english_names.txt.

Needs `pip install faker` and a word list such as Debian's wamerican: english_names.py /usr/share/dict/words
"""

import importlib
import pkgutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import faker.providers.address
import faker.providers.geo
import faker.providers.person

TARGET = Path(__file__).parent.parent / "src/secondtake_core/privacy/english_names.txt"
HEADER = """\
# Written by scripts/english_names.py, without accents and in lower case.
# The names come from the locale data of Faker (MIT licence, copyright Daniele Faraglia and contributors).
# Those that are also ordinary words were told apart with SCOWL's word list (copyright Kevin Atkinson).
"""


def plain(word: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", word.lower()) if not unicodedata.combining(char))


def values(package: object, prefixes: tuple[str, ...], locale: str = "") -> Iterator[str]:
    for module in pkgutil.iter_modules(package.__path__):
        if module.name.startswith(locale):
            provider = importlib.import_module(f"{package.__name__}.{module.name}").Provider
            for name, value in vars(provider).items():
                if name.startswith(prefixes) and isinstance(value, list | tuple | dict):
                    yield from (plain(one) for one in value if isinstance(one, str))


def usable(words: Iterator[str]) -> set[str]:
    return {word for word in words if len(word) > 2 and word.isalpha() and all(char < "ɐ" for char in word)}


def main(word_list: str) -> None:
    ordinary = {word for word in Path(word_list).read_text().split() if word.islower()}
    person, given = faker.providers.person, ("first_name", "first_romanized")
    places = usable(values(faker.providers.address, ("countries", "states", "provinces", "counties"), "en"))
    places |= {plain(place[2]) for place in faker.providers.geo.Provider.land_coords}
    everywhere, english = usable(values(person, given)), usable(values(person, given, "en_US"))
    family = usable(values(person, ("last_name",), "en_US"))
    sections = {
        # Names that can stand alone.
        "familiar": english - ordinary - places,
        # Names that count before a surname, or within a sentence.
        "given": everywhere - ordinary - places - english,
        # Names that are also words or places, and count only before a listed surname.
        "doubtful": english & (ordinary | places),
        "surnames": family - ordinary - places,
        "doubtful_surnames": family & (ordinary | places),
    }
    body = [f"[{name}]\n{textwrap.fill(' '.join(sorted(words)), 120)}\n" for name, words in sections.items()]
    TARGET.write_text(HEADER + "".join(body))


if __name__ == "__main__":
    main(sys.argv[1])
