"""Random programs of streams and events, against an oracle that keeps sets and has no clocks."""

import random
from pathlib import Path

import pytest

PROGRAM = Path(__file__).with_name("programs") / "scripted_streams.cu"
SIZE, STEPS = 3 * 4096, 300
BLOCKING = (1, 2)
WRITERS, READERS = "PMUw", "GDr"


class Oracle:
    """Each stream, each event and the host has the set of tasks that come before it."""

    def __init__(self):
        self.streams, self.events, self.host = [set() for _ in range(5)], {}, set()
        self.tasks = []

    def before(self, letter, stream):
        if letter in "rw":
            return set(self.host)
        others = BLOCKING if stream == 0 else (0,) if stream in BLOCKING else ()
        return self.host.union(self.streams[stream], *(self.streams[each] for each in others))

    def clashes(self, letter, stream, which, start, n):
        """The offsets that the step shares with tasks that may not have ended."""
        known, own = self.before(letter, stream), set(range(start, start + n))
        return {
            offset
            for number, (other, buffer, offsets) in enumerate(self.tasks)
            if letter in WRITERS + READERS and number not in known and buffer == which
            if letter in WRITERS or other in WRITERS
            for offset in own & offsets
        }

    def take(self, letter, stream, which, start, n):
        if letter in "PGMUDRW" or (letter, stream) == ("S", 0):
            self.streams[stream] = self.before(letter, stream)
        if letter in "PGMUD":
            self.streams[stream].add(len(self.tasks))
            self.tasks.append((letter, which, set(range(start, start + n))))
        if letter == "R":
            self.events[which] = set(self.streams[stream])
        if letter == "W":
            self.streams[stream] |= self.events.get(which, set())
        if letter == "E":
            self.host |= self.events.get(which, set())
        if letter in "SD":
            self.host |= self.streams[stream]


def random_step(chance):
    letter = chance.choice("PPPGGGMMUURRRWWWrrww" * 3 + "ESD")
    which = 1 if letter in "rw" else chance.randrange(3 if letter in "RWE" else 2)
    n = 1 if letter in "rw" else chance.choice([1, 3, 40, 300, 1500])
    return letter, chance.randrange(5), which, chance.randrange(SIZE - n), n


@pytest.mark.parametrize("seed", range(24))
def test_only_the_planted_step_is_found(run, device_name, seed):
    chance, oracle, steps = random.Random(seed), Oracle(), []
    while not (shared := oracle.clashes(*(step := random_step(chance)))) or len(steps) < STEPS:
        if not shared:
            oracle.take(*step)
            steps.append(step)
    words = [word for each in [*steps, step] for word in each]
    done = run(PROGRAM, "--races", "off", "--", *words[:-5], device=device_name)
    assert (done.status, done.found, done.gaps) == (0, [], []), done.report
    done = run(PROGRAM, "--races", "off", "--", *words, device=device_name)
    [finding] = done.findings
    assert (finding["kind"], finding["offset"] in shared) == ("missing-sync", True)
    assert finding["source"].startswith(f"case '{step[0]}'")
