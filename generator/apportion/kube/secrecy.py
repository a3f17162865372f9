"""The one place that decides what is a credential, so that none is quoted, posted or rendered.

These tests read text and not data, since they must also work on a file that does not parse.
"""

import re
from itertools import pairwise

# `re` compiles these patterns when they are first used, which a faultless run need not wait for.
_SECRET_KIND = (
    r"""\bkind["']?\s*:\s*["']?Secret(List)?\b"""
    r"""|(?<![\w.-])Secret["']?\s*:"""  # a spec's patch for that kind
    r"""|\bstringData["']?\s*:"""
)
# A name that announces a credential. `secretName`, `secretRef` and `tokenFile` only point at one.
_NAME = (
    r"(?:pass(?:w(?:or)?d|phrase)|(?<![a-z])pass|pwd|secret|token|credential|authorization|(?<![a-z])auth"
    r"|(?:api|access|private|secret|signing|license|encryption|client|account|tls)[-_.]?key"
    r"|dsn|connection[-_]?string|webhook[-_]?url|dockerconfigjson)s?(?:[-_]?(?:data|hash|value|id))?"
)
_CREDENTIAL_NAME = rf"(?i){_NAME}$"
_CREDENTIAL_IN_TEXT = (
    rf"""(?i){_NAME}["']?\s*[:=](?!\s*(?:true|false)\s*(?:$|[,}}#]))"""  # a key whose value is no boolean
    rf"|--[\w-]{{0,40}}{_NAME}\s"  # a command-line flag
    r"|\bbearer\s"
)
_URL = r"""(?i)(?P<web>https?)?://(?P<user>[^\s/"']*)@(?=(?P<rest>[^\s"']{0,500}))"""
_CREDENTIAL_PARAMETER = r"(?i)[?&][\w-]{0,30}(token|password|secret|key|sig)="


def has_credentials(url: str) -> bool:
    """Whether a URL holds a password or a token.

    Over HTTP a lone user name may be a token, as GitHub takes one. It is harmless only if the path
    repeats it, as in Azure DevOps' `https://org@dev.azure.com/org/project`.
    """
    for match in re.finditer(_URL, url):
        if ":" in match["user"] or (match["web"] and match["user"] not in match["rest"].split("/")):
            return True
    return bool(re.search(_CREDENTIAL_PARAMETER, url))


def is_credential_name(name: str) -> bool:
    """Whether a key, variable or flag, such as `DB_PASSWORD`, has a name that says it holds a credential."""
    return bool(re.search(_CREDENTIAL_NAME, name))


def has_private_key(text: str) -> bool:
    """Whether text holds the first or last line of a private key in PEM form."""
    return "PRIVATE KEY-----" in text.upper()


def sets_credential(text: str) -> bool:
    """Whether text sets a key or flag such as `password`, or holds a token, private key or secret URL."""
    return bool(re.search(_CREDENTIAL_IN_TEXT, text)) or has_private_key(text) or has_credentials(text)


def lines_of_secrets(lines: list[str]) -> set[int]:
    """The lines, counted from 0, of every YAML document that holds a Secret."""
    starts = [number for number, line in enumerate(lines) if line.startswith("---")]
    found: set[int] = set()
    for start, end in pairwise([0, *starts, len(lines)]):
        text = "\n".join(lines[start:end])
        is_worth_a_search = "Secret" in text or "stringData" in text
        if is_worth_a_search and re.search(_SECRET_KIND, text):
            found.update(range(start, end))
    return found
