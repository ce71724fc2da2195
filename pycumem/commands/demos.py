"""`pycumem demos`: take the lessons on one device."""

import argparse
import json
from pathlib import Path

import pycumem as cm
from pycumem.lessons import LESSONS
from pycumem.lessons.record import Lesson, Report
from pycumem.render import terminal

SCHEMA = 1
MORE = (
    "For a lesson's code and findings, name it: pycumem demos reuse. "
    "For all of them: pycumem demos --full."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "lessons",
        nargs="*",
        type=find_lesson,
        metavar="NAME",
        help="these lessons, in full (default: all, in brief)",
    )
    parser.add_argument("--full", action="store_true", help="print all five steps of every lesson")
    parser.add_argument("--list", action="store_true", help="name the lessons and run none")
    parser.add_argument(
        "--device", metavar="NAME", help="cuda, cuda:N or cpu (default: a GPU if there is one)"
    )
    parser.add_argument("--json", type=Path, metavar="PATH", help="also write the results here")


def find_lesson(name: str) -> Lesson:
    if name not in LESSONS:
        raise argparse.ArgumentTypeError(f"no lesson {name!r}; there are: {', '.join(LESSONS)}")
    return LESSONS[name]


def execute(arguments: argparse.Namespace) -> int:
    lessons = list({each.name: each for each in arguments.lessons or LESSONS.values()}.values())
    if arguments.list:
        for lesson in lessons:
            print(f"{lesson.name:9}{lesson.title}")
        return 0
    console, reports = terminal.open_console(), []
    is_brief = not (arguments.lessons or arguments.full)
    # A GPU with no context winds down, so this one stays open while the lessons' come and go.
    with cm.Device(arguments.device, check=False) as dev:
        device, model = dev.name, dev.model
        if arguments.json:
            arguments.json.open("a").close()  # refuse a bad path before the work, not after it
        for lesson in lessons:
            reports.append(lesson.run(device))
            console.print(
                terminal.brief(reports[-1]) if is_brief else terminal.lesson(reports[-1], model)
            )
    if arguments.json:
        write_json(arguments.json, device, model, reports)
    console.print(terminal.summary(reports, device, model))
    if is_brief:
        console.print(terminal.plain(f"\n{MORE}"))
    return 0 if all(report.fixed for report in reports) else 1


def write_json(path: Path, device: str, model: str, reports: list[Report]) -> None:
    lessons = [report.to_dict() for report in reports]
    document = {"schema": SCHEMA, "device": device, "model": model, "lessons": lessons}
    path.write_text(json.dumps(document, indent=2, allow_nan=False) + "\n")
