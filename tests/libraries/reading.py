"""What a device has found, in a form that a test can compare."""

import linecache


def found(device):
    """Each finding's kind, and the comment on the line that it names."""
    return [(each.kind, comment(each.file, each.line)) for each in device.findings]


def comment(file, line):
    text = linecache.getline(file or "", line or 0).replace("//", "#")
    return text.rpartition("# ")[2].strip()


def gaps(device):
    return [gap.message for gap in device.gaps]
