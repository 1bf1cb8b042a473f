# SPDX-License-Identifier: GPL-2.0-only
"""The agent that runs the harness's commands in the guest. It starts at every boot, so it imports
little."""
