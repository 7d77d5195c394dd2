"""Decides which of a run's text is hidden, and which may go into a pull-request comment.

There are two rules. Credentials are hidden everywhere, as far as they can be recognised. A pull-request comment is
read by strangers, so it shows only what is known to be a number or a name. An example's own text is shown as it is,
except in a report, which is made to be handed on and hides the credentials there too.
A data policy goes further, and keeps whole examples back: see `Items.exportable`.
"""

import hashlib
import re
from itertools import takewhile
from typing import Any

HIDDEN = "(hidden)"

_SECRET_NAME = re.compile(
    r"(key|token|auth|pass(wd|word|phrase|code)|pwd|signature)s?$|(?<![a-z])(pass|pat|pin|pfx|sig)$"
    r"|secret|authori[sz]ation|credential|cookie|header",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(
    r"(bos|eos|pad|unk|end|start|stop)_?token$|(group|_id|sort|cache|input|output)_key$|tokens$|^keys$"
    r"|(hoc|joc|tur|mon|don|whis)keys?$|secretar",
    re.IGNORECASE,
)
"""Names that match _SECRET_NAME by accident, such as "max_tokens" or "monkey"."""
_ORDINARY_WORD = re.compile(r"(?!authori[sz]ation|cookie|apikey)[a-z]+")

# Every repeat is bounded or cannot backtrack, since a run's text is untrusted.
_NAME_BEFORE_A_VALUE = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,80}+)(?P<separator>(?:\\?["'])?\s?[:=,]|\s) *+(?P<quote>\\?["'])?"""
)
NAME_APART_FROM_ITS_VALUE = (
    re.compile(r"""<(?:\w++:)?(?P<name>[\w.-]++)>(?P<value>[^<]++)(?=</)"""),  # XML
    re.compile(r""""(?:name|key)": ?"(?P<name>[^"]{1,80})", ?"value": ?"(?P<value>[^"]++)"""),  # a list of headers
)
_REST_OF_THE_WORD = re.compile(r"""[^\s&,;"']++""")
_VALUE_THAT_IS_NOT_PROSE = re.compile(r"""[^\s"'\\]{6,}+(?=[\r\n"'\\]|\Z)|(?=[^\s\d]{0,100}+\d)[\w+/=.~-]{8,}+""")
"""One word that ends its line, or a long one with a digit in it."""
_REST_OF_THE_LINE = re.compile(r"""(?:[^\r\n"'\\]|\\[^rn"])++""")
CREDENTIAL_BY_SHAPE = re.compile(
    r"(?<=://)(?:[^/\s]{1,300}|[^/\s:]{1,100}:(?!\d+/)\S{1,300})(?=@)"  # the login of a URL
    r"|(?<=[?&])[\w.%-]{1,100}+=[^&\s\"']++"  # the query of a URL
    r"|(?<=\s-u )[^\s:]{1,100}+:\S++|(?<=--user )[^\s:]{1,100}+:\S++"  # a login for curl
    r"|(?i:\bbearer) (?=\S{8}|\S{0,8}\d)[\w.~+/=-]++|(?<=[Kk]ey provided: )[\w*+/=-]++"
    r"|\b(?:sk|pk|hf|gsk|xai|gh[opsur]|github_pat|glpat|xox[abp])[-_][\w-]{16,}+|\b(?:AKIA|ASIA|AIza|eyJ)[\w.-]{16,}+"
    r"|-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]*+"
)
_LONG_WORD = re.compile(r"[A-Za-z0-9]{20,}+")

_NUMBER_OR_BOOLEAN = re.compile(r"-?\d{1,9}(\.\d{1,20})?(e[-+]?\d{1,3})?|true|false", re.IGNORECASE)
_NAMES_A_MODEL = re.compile(r"(^|[._])(model|model_?(name|id)|provider|pretrained|backend|grader)$", re.IGNORECASE)
_MODEL = re.compile(r"(?!(exec|file|python|golang|ruby|webhook|package):)\w[\w.+-]*+([/:][\w.+-]++)*+(@\d++)?")
_IDENTIFIER = re.compile(r"[\w.,:/#@+-]{1,100}")
_ADDRESS = re.compile(r"[\w.+-]@[\w-]+\.\w|://|\bwww\.")
# Not compiled here, since that would add several milliseconds to the start of every command.
_UNSPACED_LETTER = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
"""A letter of a script that puts no spaces between words, such as Thai, Japanese or Chinese."""
_LONGEST_MODEL = 100
_LABEL_CHARACTERS = 40
_LABEL_WORDS = 3
_LABEL_UNSPACED_LETTERS = 6
_CODES_MADE_FROM_TEXT = ("error.", "unscored.")


def is_secret_name(name: str) -> bool:
    """Whether the value of a setting with this name is likely to be a credential."""
    return _SECRET_NAME.search(name) is not None and _HARMLESS_NAME.search(name) is None


def without_credentials(text: str) -> str:
    """Hides each credential that its name or its shape gives away, as in a URL, a command or a request."""
    for pattern in NAME_APART_FROM_ITS_VALUE:
        text = pattern.sub(_hide_value_if_secret, text)
    kept: list[str] = []
    copied_up_to = 0
    for match in _NAME_BEFORE_A_VALUE.finditer(text):
        if match.start() >= copied_up_to and (end := _end_of_secret(match)) > match.end():
            kept += text[copied_up_to : match.end()], HIDDEN
            copied_up_to = end
    return CREDENTIAL_BY_SHAPE.sub(HIDDEN, "".join([*kept, text[copied_up_to:]]))


def error_without_credentials(error: Any, is_secret: bool = False) -> Any:
    """Hides the credentials in an error of any shape. `is_secret` says that it stands under a credential's name."""
    if isinstance(error, dict):
        return {key: error_without_credentials(part, is_secret or is_secret_name(key)) for key, part in error.items()}
    if isinstance(error, list):
        return [error_without_credentials(part, is_secret) for part in error]
    if isinstance(error, str):
        return HIDDEN if is_secret else without_credentials(error)
    return error


def _hide_value_if_secret(match: re.Match[str]) -> str:
    return match[0].removesuffix(match["value"]) + HIDDEN if is_secret_name(match["name"]) else match[0]


def _end_of_secret(match: re.Match[str]) -> int:
    """Returns where the value after a name ends, if it is a credential, and otherwise 0."""
    text = match.string
    name = match["name"]
    separator = match["separator"]
    quote = match["quote"]
    start = match.end()
    if not is_secret_name(name) or text.startswith(("{{", "--"), start):
        return 0
    if separator[-1] not in ":=" and not name.startswith("--"):  # only a flag's value follows a space or a comma
        return 0
    if quote:
        closing_quote = text.find(quote, start)
        return closing_quote if closing_quote >= 0 else len(text)
    if separator != ":":
        value = _REST_OF_THE_WORD.match(text, start)
    elif _ORDINARY_WORD.fullmatch(name[0].lower() + name[1:]):  # a prompt may say "Answer key: B"
        value = _VALUE_THAT_IS_NOT_PROSE.match(text, start)
    else:
        value = _REST_OF_THE_LINE.match(text, start)
    return value.end() if value else 0


def setting_without_credentials(text: str) -> str:
    """Hides the credentials in a setting's value, and also any long random word.

    Errors keep such words, since there they are more often a request's id, and are of use.
    """

    def hide_if_random(match: re.Match[str]) -> str:
        word = match[0]
        has_several_digits = len(re.findall(r"\d", word)) > 2
        has_mixed_case = word not in (word.lower(), word.upper())
        return HIDDEN if has_several_digits and has_mixed_case else word

    return _LONG_WORD.sub(hide_if_random, without_credentials(text))


def is_public_value(name: str, value: str) -> bool:
    """Whether a comment may show a setting's value: only a number, a boolean or a model's name."""
    is_model = _NAMES_A_MODEL.search(name) is not None and is_model_name(value)
    return is_model or _NUMBER_OR_BOOLEAN.fullmatch(value) is not None


def is_model_name(text: str) -> bool:
    """Whether a provider's id is a model's name, and not a URL, a command or a file."""
    return len(text) <= _LONGEST_MODEL and bool(_MODEL.fullmatch(text)) and setting_without_credentials(text) == text


def is_label(text: str) -> bool:
    """Whether a text is as short as a category's name, and holds no address or credential."""
    is_short = len(text) <= _LABEL_CHARACTERS and len(text.split()) <= _LABEL_WORDS
    return is_short and _gives_nothing_away(text)


def public_name(name: str) -> str:
    """Returns an id or a key for a comment, or HIDDEN if it is more than a name. Some are whole questions."""
    return name if is_label(name) or (_IDENTIFIER.fullmatch(name) and _gives_nothing_away(name)) else HIDDEN


def public_setting_name(name: str) -> str:
    """Returns a dotted name as far as its parts are identifiers. The keys of a mapping can be any text."""
    parts = takewhile(lambda part: _IDENTIFIER.fullmatch(part) and _gives_nothing_away(part), name.split("."))
    return ".".join(parts) or HIDDEN


def public_code(code: str) -> str:
    """Returns a diagnostic's code for a comment, without any part that was made from the words of a message."""
    for prefix in _CODES_MADE_FROM_TEXT:
        if code.startswith(prefix):
            return prefix + HIDDEN
    return public_name(code)


def _gives_nothing_away(text: str) -> bool:
    """Whether a text holds no address, no credential, and no sentence in a script without spaces."""
    is_a_sentence = len(re.findall(_UNSPACED_LETTER, text)) > _LABEL_UNSPACED_LETTERS
    return not (is_a_sentence or _ADDRESS.search(text)) and setting_without_credentials(text) == text


def id_digest(example_id: object) -> str:
    """Returns what a committed file knows an example by, where its id need not be read."""
    return hashlib.sha256(str(example_id).encode(errors="surrogatepass")).hexdigest()[:12]
