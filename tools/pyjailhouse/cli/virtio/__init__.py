# SPDX-License-Identifier: GPL-2.0-only
"""Serving a cell's virtio devices. Python only sets them up: no request passes through it."""
