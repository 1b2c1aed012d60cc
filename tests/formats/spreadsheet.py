"""The ways in which a spreadsheet changes a comma-separated table when it saves it."""

import re


def _european(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def _padded(text):
    lines = text.splitlines()
    width = max(line.count(",") for line in lines)
    return "".join(line + "," * (width - line.count(",")) + "\n" for line in lines)


SAVED_AGAIN = {
    "semicolons": _european,
    "padded semicolons": lambda text: _european(_padded(text)),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "empty rows at the end": lambda text: _padded(text + "\n\n"),
    "title": lambda text: _padded("Trial 3 (Zoë)\n\n" + text),
    "upper case": str.upper,
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
}


def save_again(path, how):
    path.write_bytes(SAVED_AGAIN[how](path.read_text("utf-8").replace("\t", ",")).encode())
