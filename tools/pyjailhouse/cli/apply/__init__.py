# SPDX-License-Identifier: GPL-2.0-only
"""`jailhouse apply`.

document.py reads TOML, and schema.py makes a Description of it. wanted.py opens all that this
names, and plan.py compares it with what state.py finds. steps.py makes the changes. To undo them,
command.py applies the description that was in force before.
"""
