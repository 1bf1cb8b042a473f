# SPDX-License-Identifier: GPL-2.0-only
"""The real-time kernel's scheduler as its manual has it: tick by tick, and with no cleverness."""

from dataclasses import dataclass, field
from itertools import count

MILLION = 1_000_000


@dataclass(eq=False)
class Vcpu:
    number: int
    period: int
    stamp: int
    has_background: bool = False
    ready: list["Task"] = field(default_factory=list)
    is_stalled: bool = False
    turn: int = 0
    turn_used: int = 0


@dataclass(eq=False)
class Main(Vcpu):
    """Each tick of the budget is a token, with the time from which it may be used."""

    tokens: list[int] = field(default_factory=list)
    keeps_phase: bool = False

    def activate(self, now):
        if self.keeps_phase:
            self.tokens = [max(time, now + n) for n, time in enumerate(self.tokens)]

    def may_run(self, now):
        return self.tokens[0] <= now

    def run(self, now):
        time = self.tokens.pop(0)
        self.tokens.append((time if self.keeps_phase else now) + self.period)


@dataclass(eq=False)
class Io(Vcpu):
    share: int = 0
    eligible: int = 0
    used: int = 0

    def rest_if(self, is_due):
        if is_due:
            self.eligible += -(-self.used * MILLION // self.share)
            self.used = 0

    def check_budget(self):
        self.rest_if(self.used >= max(1, self.period * self.share // MILLION))

    def activate(self, now):
        self.rest_if(True)
        self.eligible = max(self.eligible, now)

    def may_run(self, now):
        return self.eligible <= now

    def run(self, now):
        self.used += 1
        self.check_budget()


@dataclass(eq=False)
class Task:
    number: int
    vcpu: Vcpu
    priority: int
    wanted: "Mutex | None" = None
    deadline: int = 0
    deadline_stamp: int = 0

    @property
    def is_ready(self):
        return self in self.vcpu.ready

    def end_of_chain(self):
        return self.wanted.owner.end_of_chain() if self.wanted else self

    def waits_for(self, other):
        return self is other or bool(self.wanted and self.wanted.owner.waits_for(other))

    def is_more_urgent(self, other):
        if self.vcpu is other.vcpu:
            return self.priority > other.priority
        return rank(self.vcpu)[:2] < rank(other.vcpu)[:2]


@dataclass(eq=False)
class Mutex:
    owner: Task | None = None
    waiters: list[Task] = field(default_factory=list)


def rank(vcpu):
    return vcpu.period, isinstance(vcpu, Main), vcpu.stamp


def insert(tasks, task, is_before):
    place = next((n for n, other in enumerate(tasks) if is_before(other)), len(tasks))
    tasks.insert(place, task)


class Model:
    """Its methods up to tick() are the events of rt_sched_rig.c."""

    def __init__(self, mutexes):
        self.now, self.stamps, self.turns = 0, count(1), count(1)
        self.vcpus, self.tasks, self.mutexes = [], [], [Mutex() for _ in range(mutexes)]

    def turn(self, size):
        self.turn_size = size

    def main(self, number, size, period, flags):
        fields = {"tokens": list(range(size)), "keeps_phase": flags & 1}
        self.vcpus.append(Main(number, period, 0, bool(flags & 2), **fields))

    def io(self, number, share):
        self.vcpus.append(Io(number, MILLION, 0, share=share))

    def add(self, number):
        self.vcpus[number].stamp = next(self.stamps)

    def task(self, number, vcpu, priority):
        self.tasks.append(Task(number, self.vcpus[vcpu], priority))

    def serve(self, number, period):
        io = self.vcpus[number]
        if period < io.period or (period > io.period and not io.ready):
            io.period, io.stamp = period, next(self.stamps)
            io.check_budget()
            if io.ready:
                io.eligible = max(io.eligible, self.now)

    def _enqueue(self, task):
        insert(task.vcpu.ready, task, lambda other: other.priority < task.priority)

    def _set_deadline(self, task, deadline):
        task.deadline, task.deadline_stamp = deadline, next(self.stamps)

    def wake(self, number):
        task = self.tasks[number]
        if task.wanted:
            task.wanted.waiters.remove(task)
        task.wanted, task.deadline = None, 0
        if not task.is_ready:
            if not task.vcpu.ready:
                task.vcpu.activate(self.now)
            self._enqueue(task)

    def block(self, number, deadline):
        task = self.tasks[number]
        task.vcpu.ready.remove(task)
        self._set_deadline(task, deadline)

    def yield_(self, number):
        self.tasks[number].vcpu.ready.remove(self.tasks[number])
        self._enqueue(self.tasks[number])

    def lock(self, number, mutex, deadline):
        task, mutex = self.tasks[number], self.mutexes[mutex]
        if not mutex.owner:
            mutex.owner = task
        elif not mutex.owner.waits_for(task):
            task.wanted = mutex
            insert(mutex.waiters, task, task.is_more_urgent)
            self._set_deadline(task, deadline)

    def unlock(self, number):
        mutex = self.mutexes[number]
        mutex.owner = mutex.waiters[0] if mutex.waiters else None
        if mutex.owner:
            self.wake(mutex.owner.number)

    def _runnable(self, vcpu):
        return next((end for t in vcpu.ready if (end := t.end_of_chain()).is_ready), None)

    def _choose(self):
        for vcpu in sorted(self.vcpus, key=rank):
            task = self._runnable(vcpu)
            if vcpu.ready:
                if task and vcpu.is_stalled:
                    vcpu.activate(self.now)
                vcpu.is_stalled = not task
            if task and vcpu.may_run(self.now):
                vcpu.run(self.now)
                return f"{vcpu.number} {task.number} 0"
        waiting = [each for each in self.vcpus if each.has_background and self._runnable(each)]
        if not waiting:
            return "idle"
        vcpu = min(waiting, key=lambda each: (each.turn, rank(each)))
        vcpu.turn_used += 1
        if vcpu.turn_used == self.turn_size:
            vcpu.turn, vcpu.turn_used = next(self.turns), 0
        return f"{vcpu.number} {self._runnable(vcpu).number} 1"

    def tick(self):
        """Returns who pays, who runs, and whether in the background."""
        for task in sorted(self.tasks, key=lambda task: task.deadline_stamp):
            if task.deadline and task.deadline <= self.now:
                self.wake(task.number)
        line = self._choose()
        self.now += 1
        return line
