"""A graph's picture of itself: stages as boxes, and the fields between them as arrows."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import takewhile
from typing import Any

import reactivex

from streams.errors import refuse_old_rx
from streams.fields import Role
from streams.parameter_list import followed
from streams.stage import Declared, Operator, ports
from streams.tap import Tap


@dataclass(frozen=True)
class Arrow:
    """Fields from one box to another. It is `late` if they are read a step after being written."""

    source: int
    target: int
    fields: tuple[str, ...]
    late: bool


class Chain:
    """An Observable that knows its operators. In a notebook it shows as a diagram."""

    operators: tuple[Any, ...]

    def followed_by(self, operators: Sequence[Operator]) -> Any:
        """The same graph with more stages or logs at its end."""
        raise NotImplementedError

    def pipe(self, *operators: Any) -> Any:
        """RxPY's `pipe`. Stages and logs in a row are added at once, and so wired only once."""
        for operator in operators:
            refuse_old_rx(operator)
        ours = list(takewhile(lambda each: isinstance(each, Operator), operators))
        return reactivex.compose(*operators[len(ours) :])(self.followed_by(ours) if ours else self)

    def _heading(self) -> tuple[str, list[str]]:
        """How `repr` opens, and the settings that it ends with."""
        raise NotImplementedError

    def _drawn(self) -> Sequence[Any]:
        """The operators as they run. After an encoder, for example, a learner reads features."""
        return self.operators

    def __repr__(self) -> str:
        opening, settings = self._heading()
        lines = [
            repr(each) if isinstance(each, Operator) else f"<{_label(each)}>"
            for each in self.operators
        ]
        lines += [", ".join(settings)] if settings else []
        return opening + "(\n" + "".join(f"    {line},\n" for line in lines) + ")"

    def mermaid(self) -> str:
        """The diagram as Mermaid text. Dotted arrows feed the next step."""

        def quoted(text: str) -> str:
            return '"' + "".join(f"#{ord(c)};" if c in '"#<>&`\n' else c for c in text) + '"'

        lines = [f"n{at}[{quoted(_label(each))}]" for at, each in enumerate(self.operators)]
        for arrow in _arrows(self._drawn()):
            link = f"{'-.->' if arrow.late else '-->'}|{quoted(', '.join(arrow.fields))}|"
            lines.append(f"n{arrow.source} {link} n{arrow.target}")
        return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)

    def svg(self, values: Mapping[str, str] | None = None) -> str:
        """The diagram as a picture: a step runs downwards, and feeds the next one on the left.

        `values` has a short text for some fields, which is shown in the box of the field's writer.
        """
        operators, texts = self._drawn(), values or {}
        notes = [
            {port: texts[port] for port in ports(each, Role.WRITES) if port in texts}
            for each in operators
        ]
        return _svg([_label(each) for each in operators], _arrows(operators), notes)

    def _repr_svg_(self) -> str:
        return self.svg()


def _label(operator: Any) -> str:
    if isinstance(operator, Declared):
        return operator.name
    return type(operator).__name__ if isinstance(operator, Tap) else "Rx operator"


def _arrows(operators: Sequence[Any]) -> list[Arrow]:
    writers = {port: at for at, each in enumerate(operators) for port in ports(each, Role.WRITES)}
    found: dict[tuple[int, int], list[str]] = {}
    for target, operator in enumerate(operators):
        inputs = operator.fields or [] if isinstance(operator, Tap) else ports(operator, Role.READS)
        for port in dict.fromkeys([*inputs, *followed(operator)]):
            upcoming = f"next_{port}"  # an arrow for `next_x` stands for `x` too
            source = writers.get(port, None if upcoming in inputs else writers.get(upcoming))
            if source is not None:
                found.setdefault((source, target), []).append(port)
    return [Arrow(*ends, tuple(names), ends[0] >= ends[1]) for ends, names in found.items()]


_ROW, _BOX, _LANE, _LETTER, _NOTE = 64, 34, 16, 7.2, 17


def _svg(labels: list[str], arrows: list[Arrow], notes: list[dict[str, str]]) -> str:
    """Each writer has a line down the side, with a branch to each of its readers."""
    lanes: dict[tuple[int, bool], int] = {}
    for arrow in sorted(arrows, key=lambda arrow: -arrow.source):
        lanes.setdefault((arrow.source, arrow.late), sum(late == arrow.late for _, late in lanes))
    texts = {arrow: textwrap.shorten(", ".join(arrow.fields), 40) for arrow in arrows}
    room = {
        late: 24 + _LETTER * max((len(texts[a]) for a in arrows if a.late == late), default=0)
        for late in (False, True)
    }
    spans = {late: room[late] + _LANE * sum(side == late for _, side in lanes) for late in room}
    left = spans[True]
    widths = [_LETTER * (len(name) + len(text)) for each in notes for name, text in each.items()]
    right = left + 24 + max([8.5 * max(map(len, labels)), *widths])
    entering = [sum(a.target == at for a in arrows) for at in range(len(labels))]
    heights = [
        max(_BOX + _NOTE * len(each), 15 * count + 22)
        for count, each in zip(entering, notes, strict=True)
    ]
    tops = [10 + sum(heights[:at]) + (_ROW - _BOX - 12) * at for at in range(len(labels))]
    shapes, used = [], dict.fromkeys([(at, late) for at in range(len(labels)) for late in room], 0)
    for arrow in sorted(arrows, key=lambda arrow: arrow.source):
        edge, way = (left, -1) if arrow.late else (right, 1)
        lane = lanes[arrow.source, arrow.late]
        x = edge + way * (room[arrow.late] + _LANE * lane)
        used[arrow.target, arrow.late] += 1
        y = tops[arrow.target] + 15 * used[arrow.target, arrow.late]
        colour = ("#0072b2", "#b84a00", "#007a58", "#a3467f", "#555")[arrow.source % 5]
        dashes = ' stroke-dasharray="4 3"' * arrow.late
        shapes += [
            f'<path d="M{edge} {tops[arrow.source] + heights[arrow.source] - 6}H{x}V{y}H{edge}" '
            f'fill="none" stroke="{colour}"{dashes}/>',
            f'<path d="M{edge} {y}l{7 * way} -3.5v7z" fill="{colour}"/>',
            f'<text x="{edge + 12 * way}" y="{y - 3}" font-size="12" fill="{colour}" '
            f'text-anchor="{"end" if arrow.late else "start"}">{escape(texts[arrow])}</text>',
        ]
    for label, top, height, noted in zip(labels, tops, heights, notes, strict=True):
        line = top + (height - _NOTE * len(noted)) / 2 + 5
        shapes += [
            f'<rect x="{left}" y="{top}" width="{right - left}" height="{height}" rx="6" '
            'fill="#f3f6f9" stroke="#345"/>',
            f'<text x="{(left + right) / 2}" y="{line}" font-size="14" '
            f'text-anchor="middle">{escape(label)}</text>',
        ]
        for name, text in noted.items():
            line += _NOTE
            shapes += [
                f'<text x="{left + 8}" y="{line}" font-size="13" fill="#556">{escape(name)}</text>',
                f'<text x="{right - 8}" y="{line}" font-size="13" text-anchor="end" '
                f'data-field="{escape(name)}">{escape(text)}</text>',
            ]
    size = f'width="{right + spans[False]:.0f}" height="{tops[-1] + heights[-1] + 10}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes) + "\n</svg>\n"
    )
