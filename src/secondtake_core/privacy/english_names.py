"""Names in Latin letters: introduced as a name, after a title or a greeting, or beginning with a listed given name."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from secondtake_core.text.spans import Span

_UPPER = "A-ZÀ-ÖØ-Þ" + "".join(char for char in map(chr, range(0x100, 0x250)) if char.isupper())
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ"
_REST = rf"[{_LETTER}]{{0,23}}+(?:(?:-|(?<=\b[OD])['’])[{_LETTER}]{{2,24}}+)?+"
# A pattern that begins with a class is searched several times faster than one that first looks behind.
_RUN = re.compile(
    rf"[{_UPPER}](?<![{_LETTER}\d_\[].){_REST}(?:(?:(?<=\b[{_UPPER}])\.)? (?:(?:van|von|de|da|del|bin|al) )?[{_UPPER}]{_REST}){{0,5}}+(?![\d_])"
)
_WORDS = re.compile(rf"[{_LETTER}]{_REST}")
# In any script. Hangul stays apart from other letters, since a particle may follow with no space.
_ANY_WORD = r"(?:[가-힣]{1,8}+|[^\W\d_가-힣]{1,24}+(?:(?:-|(?<=\b[OD])['’])[^\W\d_]{2,24}+)?+)"
_ANY_WORDS = re.compile(_ANY_WORD)

_INTRODUCED = re.compile(
    r"\b(?:my (?:full |first |last |legal |maiden |given |family |middle |real |nick|sur)?name(?: is|['’]s|:)"
    r"|(?:his|her|the) (?:full |first |last )?name is(?= (?-i:[A-Z]))|i go by(?= (?-i:[A-Z]))|i(?:['’]m| am) called"
    r"|(?:people|they|everyone|friends) calls? me|(?:you can|please|just) call me(?= (?-i:[A-Z])))"
    rf" +[\"'“]?(?=(?P<name>{_ANY_WORD}(?:(?:(?<=\b\w)\.)? {_ANY_WORD}){{0,3}}))",
    re.I,
)
_SAYS_NAME = re.compile(r"name|call|go by")
_AFTER_A_TITLE = re.compile(r"\b(?:(?i:mrs?|ms|dr|prof)\.? |(?:Miss|Mx\.?|Professor|Doctor|Sir) )\Z")
_AFTER_A_LABEL = re.compile(
    r"(?:(?:^|[\n(|;,] ?|(?:full|first|last|student|customer|patient|client|user|your) ?)name|signature|signed|attn)"
    r"\)? ?: *\Z|\b(?:regards|sincerely|cheers),\s{1,4}\Z",
    re.I,
)
_AFTER_A_HINT = re.compile(
    r"(?:\b(?:hi|hello|dear|i am|i['’]m|this is|named(?: him| her)?|ask for|call me|name to),?"
    r"|\bmy (?:wife|husband|son|daughter|mother|father|mom|dad|friend|sister|brother|roommate|advis[eo]r|boss)(?: is|,)?) \Z",
    re.I,
)
_AFTER_I_AM = re.compile(r"\bI(?: am|['’]m) \Z")
_ENDS_A_CLAUSE = re.compile(r"[,.!\n]|\Z| (?:and|from)\b")
_AFTER_A_PLACE_WORD = re.compile(r"(?:\b(?:in|at|near|the|san|santa|saint|st\.?|fort|port|lake)|\d) \Z", re.I)
_TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "professor", "doctor", "sir", "dear", "hi", "hello"}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These end a name that is typed in lower case, and show that "my name is" is not followed by one.
_NOT_NAMES = _words(
    """
    a about again all already also an and any anything as at back because been being but by can changed changing correct
    could currently did different do does for from had has have here how i if in incorrect incorrectly is it just
    later listed misspelled misspelt missing my never no not now of off on or please really right same shown showing so
    spelled spelt still thanks that the there this to today tomorrow too unknown very was what when where which who why with
    would written wrong you your appearing printed long short hard names something crazy stupid asap student phone email
    """
)
# A run of capitalised words with one of these names a thing, even when the thing is named after someone.
_THINGS = _words(
    """
    academy act airlines airport associates association ave avenue award bank bar bay beach boulevard bridge building cafe
    center centre church city clinic club co college company corp corporation county court day department diet disease
    drive fellowship foundation fund garden gardens grill group hall hill hills hospital hotel house inc institute island
    lab lake lane library llc ltd market medal memorial museum partners pizza place plaza prize rd restaurant river road
    salad sauce scholarship school services square st stadium station store street syndrome systems team terrace theater
    theatre tower university valley way bypass union junction route highway
    """
)
# Names that, with no surname, mostly mean a day, a language, a dish or a brand.
_NOT_ALONE = _words(
    """
    monday tuesday wednesday thursday friday saturday sunday january february march april may june july august september
    october november december easter english french german irish greek dutch latin roman christian asia america india
    alfredo benedict caesar margherita wellington reuben cobb graham atkins mcdonald wendy kellogg campbell mercedes tesla
    """
)
# Masking these would protect nobody, and leave the model unable to answer.
_PUBLIC = frozenset(
    """abraham lincoln, albert einstein, isaac newton, charles darwin, marie curie, william shakespeare, jane austen,
    george washington, thomas jefferson, benjamin franklin, martin luther, winston churchill, nelson mandela, adam smith,
    karl marx, sigmund freud, alan turing, leonardo da, vincent van, pablo picasso, charles dickens, george orwell,
    barack obama, donald trump, joe biden, elon musk, steve jobs, bill gates, taylor swift, michael jackson,
    michael jordan, harry potter, sherlock holmes, alexa, siri, pepper, claude""".replace("\n    ", " ").split(", ")
)


@cache
def _lists() -> dict[str, frozenset[str]]:
    sections = re.split(r"^\[(\w+)\]$", files(__package__).joinpath("english_names.txt").read_text("utf-8"), flags=re.M)
    return {name: _words(words) for name, words in zip(sections[1::2], sections[2::2], strict=True)}


@cache
def _anything_listed() -> frozenset[str]:
    return frozenset(_TITLES).union(*_lists().values())


def _key(word: str) -> str:
    word = word.lower().partition("-")[0]
    return word if word.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word))


def _is_given(key: str) -> bool:
    return key in _lists()["familiar"] or key in _lists()["given"]


def _is_family(key: str) -> bool:
    return key in _lists()["surnames"] or key in _lists()["doubtful_surnames"]


def short_forms_in_english(name: str) -> list[str]:
    """Dana Moss is Dana, Ms Moss or dana moss further on. A name that holds no listed one may be a dish's."""
    parts = name.split()
    if len(parts) < 2 or _anything_listed().isdisjoint(map(_key, parts)):
        return []
    own = [
        part
        for part in parts
        if len(part) > 2 and part[0].isupper() and _key(part) not in _NOT_NAMES | _NOT_ALONE | _THINGS
    ]
    return [name.lower(), name.upper(), *own]


def looks_like_an_english_name(value: str) -> bool:
    return bool(_RUN.fullmatch(value)) and any(find_english_names(value))


def find_english_names(text: str) -> Iterator[Span]:
    if _SAYS_NAME.search(text.lower()):
        for match in _INTRODUCED.finditer(text):
            if span := _introduced(text, match):
                yield span
    for run in _RUN.finditer(text):
        if _is_worth_a_look(text, run) and (span := _name_in(text, run)):
            yield span


def _is_worth_a_look(text: str, run: re.Match[str]) -> bool:
    """Most capitals only begin a sentence or a heading, which this tells cheaply."""
    words = re.split("[-. ]+", run[0].lower())
    if len(words) > 2 or not run[0].isascii() or not _anything_listed().isdisjoint(words):
        return True
    before = text[max(0, run.start() - 6) : run.start()].lower().rstrip()
    return before.endswith(
        (":", "'m", "’m", " am", "r.", "s.", "of.", "x.", "mr", "mrs", "ms", "dr", "ds,", "ly,", "rs,")
    )


def _introduced(text: str, match: re.Match[str]) -> Span | None:
    words = list(_ANY_WORDS.finditer(text, *match.span("name")))
    capitalised, count = words[0][0][0].isupper(), 0
    for word in words:
        initial = len(word[0]) == 1 and text[word.end() : word.end() + 1] == "."
        # Capitals vouch for a first word that is also an ordinary one, as An or So.
        stops = word[0].lower() in _NOT_NAMES and not initial and not (word[0].istitle() and word[0] != "I")
        stops = stops or (count == 0 and len(word[0]) > 6 and word[0].islower() and word[0].endswith(("ing", "ed")))
        if stops or (capitalised and not word[0][0].isupper()):
            break
        count += 1
    return Span(words[0].start(), words[count - 1].end(), "name") if count else None


def _name_in(text: str, run: re.Match[str]) -> Span | None:
    words = list(_WORDS.finditer(text, *run.span()))
    keys = [_key(word[0]) for word in words]
    while keys[-1] in _NOT_NAMES and len(keys) > 1 and not _is_family(keys[-1]):
        del words[-1], keys[-1]
    # Many countries write a house number after the street.
    thing = not _THINGS.isdisjoint(keys[1:]) or bool(
        re.match(r" \d{1,4}(?![-\d]| ?y)", text[run.end() : run.end() + 8])
    )
    for index, key in enumerate(keys):
        if key in _TITLES or key in _NOT_NAMES or key in _THINGS:
            continue
        rest, start = keys[index + 1 :], words[index].start()
        if len(key) < 2 or key in _PUBLIC or " ".join(keys[index : index + 2]) in _PUBLIC:
            return None
        before = text[max(0, start - 24) : start]
        # Hall and Hill are surnames too, where a person is expected.
        if rest and _is_family(rest[-1]) and (_AFTER_A_HINT.search(before) or _AFTER_A_LABEL.search(before)):
            thing = False
        if 0 < len(rest) <= 2 and _AFTER_I_AM.search(before) and _ENDS_A_CLAUSE.match(text, run.end()) and not thing:
            return Span(start, words[-1].end(), "name")
        # Nothing but a name has a middle initial, as long as it has its full stop: Vitamin D Deficiency has none.
        if len(rest) == 2 and len(rest[0]) == 1 and text[words[index + 1].end()] == "." and _is_family(rest[1]):
            return Span(start, words[-1].end(), "name")
        if before.endswith((". ", ": ", "  ", ":", "\n", "r ", "s ", "f ")) and (
            _AFTER_A_TITLE.search(before) or (not thing and _AFTER_A_LABEL.search(before))
        ):
            return Span(start, words[-1].end(), "name")
        if not rest and (key in _NOT_ALONE or words[index][0].isupper() or _names_a_thing(text, run.end())):
            return None
        if not thing and len(rest) <= 3 and _is_a_name(key, rest, before, first=index == 0 or keys[0] in _TITLES):
            return Span(start, words[-1].end(), "name")
    return None


def _names_a_thing(text: str, end: int) -> bool:
    following = re.match(r"(?:['’]s)? ([a-z]+)", text[end : end + 20])
    return bool(following and following[1] in _THINGS)


def _is_a_name(key: str, rest: list[str], before: str, first: bool) -> bool:
    lists = _lists()
    given, doubtful = _is_given(key), key in lists["doubtful"]
    if not (given or doubtful or _is_family(key)):
        return False
    if _AFTER_A_HINT.search(before):
        return given or doubtful or bool(rest)
    if _AFTER_A_PLACE_WORD.search(before):
        return False
    if rest:
        return given or (doubtful and _is_family(rest[-1]) and rest[-1] != "park")
    # At the start of a sentence, a capital says nothing.
    within_a_sentence = bool(re.search(r"[a-z,:] \Z", before))
    return first and (key in lists["familiar"] or (within_a_sentence and (given or key in lists["surnames"])))
