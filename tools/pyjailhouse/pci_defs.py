# SPDX-License-Identifier: GPL-2.0-only
"""The IDs of PCI capabilities, as in <jailhouse/pci_defs.h>."""

from .extendedenum import ExtendedEnum


class PCI_CAP_ID(ExtendedEnum):
    PM = 1
    VPD = 3
    MSI = 5
    HT = 8
    VNDR = 9
    DBG = 10
    SSVID = 13
    SECDEV = 15
    EXP = 16
    MSIX = 17
    SATA = 18
    AF = 19


class PCI_EXT_CAP_ID(ExtendedEnum):
    ERR = 1
    VC = 2
    DSN = 3
    PWR = 4
    RCLD = 5
    RCILC = 6
    RCEC = 7
    MFVC = 8
    VC9 = 9
    RCRB = 10
    VNDR = 11
    CAC = 12
    ACS = 13
    ARI = 14
    ATS = 15
    SRIOV = 16
    MRIOV = 17
    MCAST = 18
    PRI = 19
    AMD_XXX = 20
    REBAR = 21
    DPA = 22
    TPH = 23
    LTR = 24
    SECPCI = 25
    PMUX = 26
    PASID = 27
    DPC = 29
    L1SS = 30
    PTM = 31
