# SPDX-License-Identifier: GPL-2.0-only
"""A UART in a board's tree, as a config's console."""

from ....source import CONSOLE_FLAGS, UARTS
from ...devicetree.board import Board
from ...devicetree.tree import Node
from ..draft import Console
from ..stock import PAGE

TYPES = {
    "PL011": ("arm,pl011", "arm,sbsa-uart"),
    "XUARTPS": ("cdns,uart-r1p8", "cdns,uart-r1p12", "xlnx,xuartps", "xlnx,zynqmp-uart"),
    "MVEBU": ("marvell,armada-3700-uart",),
    "HSCIF": ("renesas,hscif",),
    "SCIFA": ("renesas,scifa",),
    "SCIF": ("renesas,scif",),
    "IMX": ("fsl,imx6q-uart", "fsl,imx21-uart"),
    "IMX_LPUART": ("fsl,imx7ulp-lpuart", "fsl,imx8qxp-lpuart"),
}
REGISTER_SHIFTS = {
    **dict.fromkeys(("ns16550", "ns16550a", "ns16450", "ns8250", "snps,dw-apb-uart"), 0),
    **dict.fromkeys(("ti,am654-uart", "mediatek,mt6577-uart", "brcm,bcm2835-aux-uart"), 2),
    "nvidia,tegra20-uart": 2,
}
"""For each kind of 8250, unless the node has its own."""


def console(board: Board, node: Node) -> Console | None:
    """None if it is no UART of a type that configs have."""
    name = next((name for name, models in TYPES.items() if node.is_compatible(*models)), None)
    shift = 2
    for model in REGISTER_SHIFTS.keys() & node.strings("compatible"):
        name, shift = "8250", node.cell("reg-shift", REGISTER_SHIFTS[model])
    if not name or shift not in (0, 2) or not (spans := board.spans(node)):
        return None
    return _console(name, shift, spans[0].start, min(spans[0].size, PAGE), node.path)


def emulated(name: str, shift: int, address: int) -> Console:
    return _console(name, shift, address, PAGE, "The emulated UART")


def _console(name: str, shift: int, address: int, size: int, note: str) -> Console:
    flags = CONSOLE_FLAGS["ACCESS_MMIO"] | (CONSOLE_FLAGS["REGDIST_4"] if shift else 0)
    return Console(address, size, UARTS.split().index(name), flags, note)
