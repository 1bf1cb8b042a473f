# SPDX-License-Identifier: GPL-2.0-only
"""A Python in the guest that keeps its variables between calls."""

import ast

from ci.harness import Machine

PATIENCE = 240
SERVER = """
import ast, sys
names = {}
for line in sys.stdin:
    statements = ast.parse(ast.literal_eval(line))
    last = statements.body.pop().value if isinstance(statements.body[-1], ast.Expr) else None
    try:
        exec(compile(statements, "test", "exec"), names)
        answer = True, last and eval(compile(ast.Expression(last), "test", "eval"), names)
    except Exception as error:
        answer = False, f"{type(error).__name__}: {error}"
    print(repr(answer), flush=True)
"""


class Python:
    def __init__(self, machine: Machine) -> None:
        machine.put("/tmp/remote.py", SERVER)
        self.process = machine.start("exec python3 /tmp/remote.py")

    def __call__(self, code: str):
        """Run the statements. If the last is an expression, return its value, a literal."""
        succeeded, value = self._attempt(code)
        assert succeeded, f"{code}: {value}"
        return value

    def error(self, code: str) -> str:
        succeeded, value = self._attempt(code)
        assert not succeeded, f"{code} gave {value!r}"
        return value

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _attempt(self, code: str):
        self.process.stdout.clear()
        self.process.write(f"{code!r}\n".encode())
        return ast.literal_eval(self.process.stdout.wait_for(r"^.*\n", PATIENCE)[0])
