"""Masking secrets before anything is stored.

Python's regular expressions backtrack, so each pattern starts at a literal and either bounds its repeats or
consumes what it scans. That keeps the time linear in the text.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from accounts.key_format import KEY_PREFIX
from memory.text.private import REDACTED

_SECRET_NAME = (
    r"(?:password|passwd|passphrase|[_.-]pwd|[_.-]pass|secret|token|credentials?"
    r"|(?:api|access|secret|private|signing|encryption|master|license|account|auth)[_.-]?key(?:_base)?)"
)
_SECRET_FIELD = re.compile(rf"{_SECRET_NAME}\Z", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"\$[({A-Za-z_].*|[<{%\[(&].*|[*x.•]+|null|none|nil|true|false|yes|no|undefined|required|optional|string|str"
    r"|redacted|password|passwd|pass|secret|token|(?:os|process|self|settings|config|env)[.\[(].*|[A-Za-z_.]+\(.*",
    re.IGNORECASE | re.DOTALL,
)


def _is_filled_in(match: re.Match[str]) -> bool:
    return not _PLACEHOLDER.fullmatch(match["secret"])


def _looks_random(value: str) -> bool:
    return len(value) >= 8 and any(c.isdigit() for c in value) and any(c.isalpha() for c in value)


def _is_credential(match: re.Match[str]) -> bool:
    value = match["secret"]
    is_base64 = len(value) >= 12 and sum(c.isupper() for c in value) >= 3 and sum(c.islower() for c in value) >= 3
    return _is_filled_in(match) and (_looks_random(value) or is_base64)


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Prose such as "token: the next word" stays. `DB_PASSWORD=x`, a quoted password or a random value goes."""
    name, value = match["name"], match["secret"]
    if not _is_filled_in(match):
        return False
    is_password = "pass" in name.lower() or "pwd" in name.lower()
    if value.rstrip(".,;)").isdigit() and not is_password and len(value) < 12:
        return False
    is_code = match["operator"] == "=" or bool(match["quote"])
    return (is_code and (is_password or name.isupper())) or _is_credential(match) or (is_password and _has_digit(value))


def _has_digit(value: str) -> bool:
    return len(value) >= 6 and any(c.isdigit() for c in value)


@dataclass(frozen=True)
class _Kind:
    name: str
    # One of these is in the lower-cased text of any match. Most text has none, and skips the pattern.
    clues: tuple[str, ...]
    pattern: re.Pattern[str]
    confirm: Callable[[re.Match[str]], bool] = lambda match: True


def _token(name: str, clues: str, body: str) -> _Kind:
    return _Kind(name, tuple(clues.split()), re.compile(rf"(?<![A-Za-z0-9])(?P<secret>{body})"))


_KINDS = (
    _Kind(
        "private key",
        ("private key",),
        # Without its last line, a key still goes as far as its base64 does.
        re.compile(
            r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,50}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)++))"
        ),
    ),
    _token("Cairn key", KEY_PREFIX, rf"{KEY_PREFIX}[0-9a-f]{{32,}}"),
    _token("AWS key", "akia asia abia acca", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    _token("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"gh[pousr]_\w{20,}|github_pat_\w{20,}"),
    _token("GitLab token", "glpat- gldt- glrt- glptt-", r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.\w+)*"),
    _token("model provider key", "sk-", r"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    _token("Slack token", "xox xapp-", r"(?:xox[abeoprs]|xapp)-[\w-]{10,}"),
    _token("Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/+]{20,}"),
    _token("Stripe key", "k_live_ k_test_ whsec_", r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9]{20,}"),
    _token("Google key", "aiza gocspx- ya29.", r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{20,}"),
    _token("npm token", "npm_", r"npm_[A-Za-z0-9]{30,}"),
    _token("PyPI token", "pypi-", r"pypi-Ag[\w-]{30,}"),
    _token("Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    _token("SendGrid key", "sg.", r"SG\.[\w-]{20,24}\.[\w-]{39,}"),
    _Kind("JWT", ("eyj",), re.compile(r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)")),
    _Kind(
        "password in a URL",
        ("://",),
        re.compile(r"://[^\s:/]{0,200}+:(?P<secret>[^\s/]{1,500})@(?=[\w\[])"),
        _is_filled_in,
    ),
    _Kind(
        "authorization header",
        ("bearer", "authorization"),
        re.compile(
            r"(?:\bauthorization[\"']?\s{0,3}[:=]\s{0,3}[\"']?(?:(?:basic|bearer|token)\s{1,3})?|\bbearer\s{1,3})"
            r"(?P<secret>[\w+/=~-]++(?:\.[\w+/=~-]++)*+)",
            re.IGNORECASE,
        ),
        _is_credential,
    ),
    _Kind(
        "assigned secret",
        ("pass", "pwd", "secret", "token", "credential", "key"),
        re.compile(
            rf"(?P<name>{_SECRET_NAME})[\"']?(?P<operator>[ \t]{{0,3}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,3}})"
            r"(?P<quote>[\"'`])?(?P<secret>(?(quote)(?:(?!(?P=quote))[^\n]){3,500}+|[^\s\"'`]{3,}+))",
            re.IGNORECASE,
        ),
        _is_assigned_secret,
    ),
    _Kind(
        "password flag",
        ("--password", "--token", "--api-key", "--secret"),
        re.compile(r"--(?:password|token|api-key|secret) [\"']?(?P<secret>[^\s\"'-][^\s\"']*+)"),
        _is_credential,
    ),
)


_CLUES = [(clue, place) for place, kind in enumerate(_KINDS) for clue in kind.clues]
# Between two ASCII characters these join or shape nothing. Chat programs put them into long words, to wrap them.
_INVISIBLE = re.compile("(?<=[!-~])[\u00ad\u200b-\u200f\u2060\ufeff]++(?=[!-~])")


def mask_secrets(text: str) -> tuple[str, set[str]]:
    """The text with each secret replaced by `[REDACTED]`, and the kinds that were found."""
    if not text.isascii() and _INVISIBLE.search(text):
        masked, found = _mask_all(_INVISIBLE.sub("", text))
        if found:
            return masked, found
    return _mask_all(text)


def is_secret_field(name: str, value: str) -> bool:
    """For JSON, where a name and its value are separate strings: `{"db_password": "…"}`."""
    if not _SECRET_FIELD.search(name[-40:]) or not value or _PLACEHOLDER.fullmatch(value):
        return False
    return "pass" in name.lower() or _looks_random(value)


def _mask_all(text: str) -> tuple[str, set[str]]:
    found: set[str] = set()
    lowered = text.lower()
    for place in sorted({place for clue, place in _CLUES if clue in lowered}):
        masked = _mask_kind(_KINDS[place], text)
        if masked != text:
            found.add(_KINDS[place].name)
            text = masked
    return text, found


def _mask_kind(kind: _Kind, text: str) -> str:
    def mask(match: re.Match[str]) -> str:
        if not kind.confirm(match):
            return match[0]
        return text[match.start() : match.start("secret")] + REDACTED + text[match.end("secret") : match.end()]

    return kind.pattern.sub(mask, text)
