"""Writes the reference from the docstrings and declarations of all that is exported."""

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import components
from streams import BatchStage, Part, Stage, Tap
from streams.cards import USES, is_code
from streams.fields import Field, Role

DOCS = Path(__file__).parent
NOTICE = "<!-- Made from the docstrings by `make docs`. Edit those, not this page. -->"
INDEX = """# Reference

Every stage, part, function and sink that is exported.

A *parameter* takes a number, one for each run, or a [schedule](graphs.md#parameters-that-vary), and
can be screened. An *option* takes one value for all the runs. A field that is read or written can
be renamed by a keyword, as in `WatkinsQ(reward="drive")`. What a stage *keeps* is private, and can
be logged as `Stage.name`.
[Writing a stage](stages.md) explains the declarations.

| page | entries |
| --- | --- |"""
KINDS = {Stage: "A compiled stage", BatchStage: "A batch stage", Part: "A part", Tap: "A log"}


class Export(NamedTuple):
    name: str
    module: str
    thing: Any

    @property
    def page(self) -> str:
        """The folder of its code. What lies loose in `components` is a tool."""
        folder = self.thing.__module__.split(".")[-2]
        return {"components": "tools", "streams": "sinks"}.get(folder, folder)

    def link(self, folder: str = "") -> str:
        return f"[`{self.name}`]({folder}{self.page}.md#{self.name.lower()})"


def public_modules() -> list[str]:
    inner = [each.name for each in pkgutil.iter_modules(components.__path__, "components.")]
    return ["components", *inner, "sinks"]


def exports(modules: list[str]) -> list[Export]:
    """The classes and functions in each module's `__all__`, and the base of the logs."""
    found = {Tap: Export("Tap", "streams", Tap)}
    for module in map(import_module, modules):
        for name in getattr(module, "__all__", ()):
            if callable(thing := getattr(module, name)):
                found.setdefault(thing, Export(name, module.__name__, thing))
    return sorted(found.values(), key=lambda export: (export.page, export.name.lower()))


def pages(found: list[Export]) -> dict[Path, str]:
    """Each page's text, by its path."""
    texts, index = {}, [INDEX]
    for page in dict.fromkeys(export.page for export in found):
        own = [export for export in found if export.page == page]
        contents = [f"| {each.link()} | {_escaped(summary(each.thing))} |" for each in own]
        texts[DOCS / "reference" / f"{page}.md"] = [
            f"# [Reference](../reference.md): {page}",
            "\n".join(["| name | what it is |", "| --- | --- |", *contents]),
            *(entry(export, found) for export in own),
        ]
        links = ", ".join(export.link("reference/") for export in own)
        index.append(f"| [{page}](reference/{page}.md) | {links} |")
    texts[DOCS / "reference.md"] = ["\n".join(index)]
    return {path: "\n\n".join([NOTICE, *parts]) + "\n" for path, parts in texts.items()}


def summary(thing: Any) -> str:
    return " ".join(_paragraphs(thing)[0].split())


def entry(export: Export, found: list[Export]) -> str:
    thing, links = export.thing, {each.thing: each.link() for each in found}
    bases = getattr(thing, "__mro__", ())[1:]
    parent = next((base for base in bases if base in links), None)
    kind = next((words for base, words in KINDS.items() if base in bases), None)
    origin = f"{kind or ('A class' if bases else 'A function')} of `{export.module}`"
    # What an unlisted base says of its settings has no other place to stand.
    unlisted = bases[: bases.index(parent)] if parent else bases
    fields: dict[str, Field] = getattr(thing, "_fields", {}) if Part in bases else {}
    parts = [
        f"## {export.name}",
        *map(_markdown, _with_inherited(_paragraphs(thing), unlisted, fields)),
        f"{origin}, derived from {links[parent]}." if parent else f"{origin}.",
        _call(export),
        _settings(thing, fields),
        "\n".join(_uses(fields, links)),
    ]
    return "\n\n".join(filter(None, parts))


def _paragraphs(thing: Any) -> list[str]:
    if not thing.__doc__:
        raise ValueError(f"{thing.__name__} has no docstring.")
    return inspect.cleandoc(thing.__doc__).split("\n\n")


def _with_inherited(own: list[str], bases: tuple[type, ...], fields: dict[str, Field]) -> list[str]:
    """The paragraphs, and each list item of the bases that explains a further setting."""
    text = "\n\n".join(own)
    for base in bases:
        for item in re.finditer(r"^- `(\w+)`.*(\n  .*)*", inspect.getdoc(base) or "", re.M):
            if item[1] in fields and f"- `{item[1]}`" not in text:
                is_list = text.rpartition("\n\n")[2].startswith("- ")
                text += ("\n" if is_list else "\n\n") + item[0]
    return text.split("\n\n")


def _markdown(paragraph: str) -> str:
    if is_code(paragraph):
        return f"```text\n{textwrap.dedent(paragraph)}\n```"
    return _escaped(paragraph)


def _escaped(prose: str) -> str:
    """Outside backticks, mathematical signs are not to be taken for markup."""
    return re.sub(r"(`[^`]*`)|[*<|~\[]", lambda found: found[1] or f"\\{found[0]}", prose)


def _arguments(thing: Any) -> list[inspect.Parameter]:
    """Those of a function, or of a constructor that takes more than the declared settings."""
    if inspect.isclass(thing) and thing.__init__ in (Stage.__init__, Part.__init__):
        return []
    return list(inspect.signature(thing).parameters.values())


def _call(export: Export) -> str:
    plain = [each.replace(annotation=each.empty) for each in _arguments(export.thing)]
    call = textwrap.fill(f"{export.name}{inspect.Signature(plain)}", 96, subsequent_indent="    ")
    return f"```text\n{call}\n```" * any(each.kind is not each.VAR_KEYWORD for each in plain)


def _settings(thing: Any, fields: dict[str, Field]) -> str:
    arguments = {each.name: each.default for each in _arguments(thing)}
    rows = []
    for name, field in fields.items():
        default = arguments.get(name, field.default)
        is_given = default is not None and default is not inspect.Parameter.empty
        # A constructor of its own works out what has no default, unless it asks for that.
        is_asked = is_given or name in arguments or not arguments
        if field.role in (Role.PARAMETER, Role.OPTION, Role.DATA) and is_asked:
            cells = f"`{name}`", field.role.name.lower(), f"`{default!r}`" * is_given, _range(field)
            rows.append(f"| {' | '.join(cells)} |")
    header = ["| setting | kind | default | values |", "| --- | --- | --- | --- |"]
    return "\n".join(header + rows) if rows else ""


def _range(field: Field) -> str:
    if field.choices or (field.kind is bool and not field.dimensions):
        return ", ".join(f"`{choice!r}`" for choice in field.choices or (False, True))
    words = ["whole"] * (field.kind is int)
    words += [f"{bound} {limit:,}" for bound, limit in field.bounds]
    words += [f"a table of {' × '.join(map(str, field.dimensions))}"] * bool(field.dimensions)
    return ", ".join(words) or "any number" * (field.kind is float)


def _uses(fields: dict[str, Field], links: dict[Any, str]) -> Iterator[str]:
    for role, verb in USES.items():
        if own := [_field(field, links) for field in fields.values() if field.role is role]:
            yield f"- **{verb}** {', '.join(own)}"
    sizes = [field for field in fields.values() if field.role is Role.SIZE and field.default]
    if sizes:
        yield f"- **Sizes** {', '.join(f'`{size.name}={size.default}`' for size in sizes)}"


def _field(field: Field, links: dict[Any, str]) -> str:
    shape = f"[{', '.join(map(str, field.dimensions))}]" * bool(field.dimensions)
    notes = [links[field.kind]] if field.kind in links else []
    notes += [f"keyword `{field.name}`"] * (field.port not in (None, field.name))
    notes += [f"else {field.default}"] * (field.role is Role.READS and field.default is not None)
    notes += ["delayed"] * field.delayed
    return f"`{field.port or field.name}{shape}`" + f" ({'; '.join(notes)})" * bool(notes)


if __name__ == "__main__":
    written = pages(exports(public_modules()))
    for old in set(DOCS.glob("reference/*.md")) - set(written):
        old.unlink()
    for page_path, page_text in written.items():
        page_path.parent.mkdir(exist_ok=True)
        page_path.write_text(page_text, encoding="utf-8", newline="\n")
