# SPDX-License-Identifier: GPL-2.0-only
"""Linux workloads with no hypervisor, on ours, on KVM and on Xen. See performance.md."""
