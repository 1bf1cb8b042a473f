# SPDX-License-Identifier: GPL-2.0-only
"""Everything that checks or shows the product: the harness, tests, demos and benchmarks."""
