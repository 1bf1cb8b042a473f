# SPDX-License-Identifier: GPL-2.0-only
"""Finding a Debian mirror without naming one."""

import os
import re
from functools import cache
from pathlib import Path

from . import host
from .report import HarnessError

DEBOOTSTRAP = "/usr/sbin/debootstrap"
DEBIAN_SUITES = ("stable", "testing", "bullseye", "bookworm", "trixie", "forky")
TARGET_FORMAT = "$(REPO_URI)|$(RELEASE)|$(ORIGIN)|$(LABEL)"


def pick_mirror(targets: str) -> str | None:
    """Choose Debian's own archive among apt's sources, given as lines of TARGET_FORMAT."""
    rows = [line.split("|") for line in targets.splitlines() if line.count("|") == 3]
    for uri, _, origin, label in rows:
        if origin == label == "Debian":
            return uri.rstrip("/")
    # Before the first update there are no labels. Third parties name their suites after
    # Debian's, but have no "-updates".
    for uri, release, _, _ in rows:
        if release in [f"{suite}-updates" for suite in DEBIAN_SUITES]:
            return uri.rstrip("/")
    return None


@cache
def debian_mirror() -> str:
    if chosen := os.environ.get("CELLBLOCK_MIRROR"):
        return chosen
    query = ["apt-get", "indextargets", "--format", TARGET_FORMAT]
    targets = host.attempt(query).stdout + host.attempt([*query, "--no-release-info"]).stdout
    if configured := pick_mirror(targets):
        return configured
    host.require({DEBOOTSTRAP: "debootstrap"})
    if default := re.search(r'^DEF_MIRROR="(.+)"', Path(DEBOOTSTRAP).read_text(), re.MULTILINE):
        return default[1]
    raise HarnessError("found no Debian mirror; set CELLBLOCK_MIRROR to the address of one")
