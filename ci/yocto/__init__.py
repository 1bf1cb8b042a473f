# SPDX-License-Identifier: GPL-2.0-only
"""Builds the Yocto layer with BitBake's own library, and stand-ins for OpenEmbedded's classes."""
