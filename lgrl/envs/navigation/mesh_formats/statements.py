"""The line syntax that OBJ and MTL files share."""

import re
from collections.abc import Iterator

_COMMENT = re.compile(r"\s+#.*")


def iterate_statements(content: bytes) -> Iterator[tuple[int, str, str]]:
    """Yield each statement's line number, lower-case keyword and argument text.

    The text keeps any trailing comment, since names such as `Material #25` contain the comment character.
    """
    pending = ""
    for line_number, line in enumerate([*content.decode("utf-8-sig", "backslashreplace").splitlines(), ""], 1):
        line, pending = pending + line.strip(), ""
        if not line or line.startswith("#"):
            continue
        if line.endswith("\\"):
            pending = f"{line[:-1]} "
            continue
        keyword, *arguments = line.split(maxsplit=1)
        yield line_number, keyword.lower(), "".join(arguments)


def strip_comment(text: str) -> str:
    return _COMMENT.sub("", text)


def split_values(text: str) -> list[str]:
    return text.partition("#")[0].split()
