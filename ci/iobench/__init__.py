# SPDX-License-Identifier: GPL-2.0-only
"""Disks, the network and vsock, in a cell and in a KVM guest."""
