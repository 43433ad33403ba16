"""Writes the code of the statements that use arrays.

An array that is used only once, before anything is written, never goes to memory: its expression
waits for the statement that uses it. That is how `w += a * z` becomes a single loop.
"""

from collections import Counter
from functools import cached_property
from typing import Any

from streams.compiler.arrays.calls import ArrayMethod, operand
from streams.compiler.arrays.expressions import Array, Code, kept
from streams.compiler.arrays.frames import Frame
from streams.compiler.arrays.indexing import get_item
from streams.compiler.arrays.selections import Selection, SelectionType, length_of
from streams.compiler.arrays.writing import assigned, set_item
from streams.compiler.internals import analysis, cgutils, ir, lowering
from streams.compiler.lanes import PartType, Refusal, TableType, read_member
from streams.compiler.operation import Operation
from streams.compiler.tables import indexed, is_plain_index

_REBINDS: dict[str, set[str]] = {}
"""The tables that each compiled function assigns as a whole, by the function's symbol."""


class ArrayLowering(lowering.Lower):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._waiting: dict[str, tuple[Array, list[Any]]] = {}
        self._statement: Any = None
        self._read: list[Any] = []

    @cached_property
    def _frame(self) -> Frame:
        return Frame(self.builder, self._in_use)

    def before_call(self, callee: Any) -> None:
        self._frame.lend(callee)
        for name in _REBINDS.get(callee.name, ()):
            self._rebind(name)

    def lower_block(self, block: Any) -> None:
        self._block, self.builder.before_call = block, self.before_call
        super().lower_block(block)

    def lower_inst(self, statement: Any) -> None:
        self._statement, self._read = statement, []
        if (found := self._on_arrays(statement)) is None:
            super().lower_inst(statement)
            return
        function, variables, named = found
        array = function(*map(self._operand, variables), **{n: self._operand(v) for n, v in named})
        code = Code(self.context, self.builder, self._frame)
        if not isinstance(statement, ir.Assign):
            array.open(code)
        elif isinstance(array, Selection):
            self.storevar(array.open(code).packed(), statement.target.name)
        elif not array.shape:
            self.storevar(array.open(code).at(()), statement.target.name)
        elif not array.table and self._can_wait(statement):
            self._waiting[statement.target.name] = array, self._read
        else:
            cells = kept(array).open(code)
            parts = [cells.base, cells.part, cells.first]
            self.storevar(cgutils.make_anonymous_struct(self.builder, parts), statement.target.name)

    def _operand(self, variable: Any) -> Any:
        if variable.name in self._waiting:
            array, read = self._waiting.pop(variable.name)
            self._read += read
            return array
        value = self.loadvar(variable.name)
        self._read.append((variable.name, value))
        return operand(self.typeof(variable.name), value, self.builder)

    def _on_arrays(self, statement: Any) -> Any:
        """The function of arrays that the statement applies, its arguments and its keywords."""
        if isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
            return self._writing(statement)
        value: Any = statement.value if isinstance(statement, ir.Assign) else None
        operation = getattr(value, "op", None)
        if operation == "call":
            called = self.typeof(value.func.name)
            kinds = [self.typeof(each.name) for each in (*value.args, *dict(value.kws).values())]
            is_method = isinstance(called, ArrayMethod)
            if is_method or (isinstance(called, Operation) and called.takes_arrays(kinds)):
                if value.vararg:
                    raise Refusal("Array notation cannot take *arguments.", statement.loc)
                return called.on_arrays, [*[value.func] * is_method, *value.args], value.kws
        elif operation in ("getattr", "getitem", "static_getitem"):
            if not isinstance(table := self.typeof(value.value.name), TableType | SelectionType):
                return None
            is_selection = isinstance(table, SelectionType)
            if operation != "getattr":
                index = value.index if operation == "getitem" else value.index_var
                if index and (is_selection or not is_plain_index(self.typeof(index.name))):
                    return get_item, [value.value, index], ()
            elif isinstance(self.typeof(statement.target.name), ArrayMethod):
                return (lambda array: array), [value.value], ()
            elif is_selection:
                return length_of, [value.value], ()
            elif value.attr in table.properties:
                return table.properties[value.attr], [value.value], ()
        return None

    def _writing(self, statement: Any) -> Any:
        target, value = statement.target, statement.value
        owner, given = self.typeof(target.name), self.typeof(value.name)
        # The last part of `self.w += x` assigns the table, which has already changed, to itself.
        is_array = isinstance(given, TableType | SelectionType)
        is_echo = is_array and getattr(statement, "in_place", False)
        if isinstance(owner, TableType):
            index = getattr(statement, "index_var", None) or statement.index
            kind = self.typeof(index.name)
            if is_plain_index(kind) and not isinstance(indexed(owner, kind), TableType):
                return None

            def write(array: Array, at: Any, new: Array) -> Array:
                return new if is_echo and not _picks(at) else set_item(array, at, new)

            return write, [target, index, value], ()
        if isinstance(owner, PartType):
            table = owner.member(owner, statement.attr).type  # type: ignore[union-attr]
            if isinstance(table, TableType):

                def replace(new: Array) -> Array:
                    if is_echo:
                        return new
                    self._rebind(table.traits["name"])
                    part = self.loadvar(target.name)
                    whole = read_member(self.context, self.builder, owner, part, statement.attr)
                    return assigned(operand(table, whole, self.builder), new, table)

                return replace, [value], ()
        return None

    def _rebind(self, name: str) -> None:
        """In NumPy, `self.z = x` leaves earlier views of z as they were. Here they would change."""
        _REBINDS.setdefault(self.builder.function.name, set()).add(name)
        is_call = isinstance(self._statement, ir.Assign)
        for variable in self._live(with_operands=is_call):
            if f"of {name!r}" in str(self.typeof(variable)):
                raise Refusal(
                    f"This assigns self.{name} while a variable still refers to its old cells. "
                    f"Keep them with self.{name}.copy(), or change them with self.{name}[:] = ...",
                    self._statement.loc,
                )

    @cached_property
    def _mentions(self) -> Counter[str]:
        statements = (each for block in self.blocks.values() for each in block.body)
        return Counter(variable.name for each in statements for variable in each.list_vars())

    def _rest(self) -> list[Any]:
        """The statements of this block from the present one on."""
        body = self._block.body
        return body[next(at for at, each in enumerate(body) if each is self._statement) :]

    def _can_wait(self, statement: Any) -> bool:
        name = statement.target.name
        if self._mentions[name] != 2:
            return False
        for later in self._rest()[1:]:
            if any(variable.name == name for variable in later.list_vars()):
                return self._on_arrays(later) is not None
            if self._may_write(later):
                return False
        return False

    def _may_write(self, statement: Any) -> bool:
        if not isinstance(statement, ir.Assign):
            return not isinstance(statement, ir.Del)
        value = statement.value
        operation = getattr(value, "op", None)
        if operation == "call":
            called = self.typeof(value.func.name)
            if isinstance(called, ArrayMethod):
                return called.label == "fill"
            return not isinstance(called, Operation) or called.in_place
        if operation not in ("getattr", "getitem", "static_getitem"):
            return False
        part = self.typeof(value.value.name)  # a part's property or __getitem__ runs its code
        if not isinstance(part, PartType):
            return False
        return operation != "getattr" or bool(getattr(part.member(part, value.attr), "getter", 0))

    @cached_property
    def _flow(self) -> tuple[Any, Any]:
        graph = analysis.compute_cfg_from_blocks(self.blocks)
        names = analysis.compute_use_defs(self.blocks)
        return graph, analysis.compute_live_map(graph, self.blocks, names.usemap, names.defmap)

    def _live(self, with_operands: bool) -> list[str]:
        """The variables that are assigned by now, and that a later statement may use."""
        graph, at_entry = self._flow
        label = next(label for label, block in self.blocks.items() if block is self._block)
        live = set().union(*(at_entry[each] for each, _ in graph.successors(label)))
        for statement in reversed(self._rest()):
            used = [each.name for each in statement.list_vars()]
            if isinstance(statement, ir.Assign):
                live.discard(statement.target.name)
                used.remove(statement.target.name)
            if with_operands or statement is not self._statement:
                live.update(used)
        return sorted(live)

    def _in_use(self) -> list[Any]:
        """The addresses of the arrays that this statement may have made in an earlier pass."""
        if self.generator_info:
            raise Refusal("A generator cannot make arrays. Write a loop.", self._statement.loc)
        if not isinstance(self._statement, ir.Assign) or not self._flow[0].loops():
            return []
        heirs = [self._statement.target.name]
        assignments = [a for block in self.blocks.values() for a in block.find_insts(ir.Assign)]
        for name in heirs:
            for each in assignments:
                is_heir = name in (variable.name for variable in each.list_vars())
                holds_local = "'local'" in str(self.typeof(each.target.name))
                if is_heir and holds_local and each.target.name not in heirs:
                    heirs.append(each.target.name)
        live = [n for n in self._live(with_operands=True) if n in heirs]
        live = [n for n in live if self._mentions[n] != 2 or not self._is_waiting(n)]
        values = [self.loadvar(name) for name in live]
        values += [value for name, value in self._read if name in heirs]
        for _, read in self._waiting.values():
            values += [value for name, value in read if name in heirs]
        return [address for value in values for address in _addresses(self.builder, value)]

    def _is_waiting(self, name: str) -> bool:
        """Whether the variable has no value to load, or is an operand that is already listed."""
        is_operand = any(each.name == name for each in self._statement.list_vars())
        return name in self._waiting or (is_operand and bool(self._read))


def _picks(index: Any) -> bool:
    """Whether the index holds an array or a list, so that indexing makes a copy."""
    items = index if isinstance(index, tuple) else (index,)
    return any(isinstance(item, tuple) or getattr(item, "shape", ()) for item in items)


def _addresses(builder: Any, value: Any) -> list[Any]:
    """Every address in a value, which may be a tuple or an iterator that holds arrays."""
    if value.type == cgutils.voidptr_t:
        return [value]
    count = len(getattr(value.type, "elements", ()))
    items = (builder.extract_value(value, at) for at in range(count))
    return [address for item in items for address in _addresses(builder, item)]
