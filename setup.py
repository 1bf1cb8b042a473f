# SPDX-License-Identifier: GPL-2.0-only
"""For Yocto's setuptools3 class, which runs this file. pyproject.toml describes the package."""

from setuptools import setup

# No way of writing this in pyproject.toml suits setuptools both before and after version 77.
setup(license="GPL-2.0-only")
