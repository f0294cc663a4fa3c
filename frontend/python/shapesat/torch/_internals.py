"""All that the hook knows of PyTorch's private classes and functions."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import inspect
import itertools
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import sympy
import torch

from .._core import version
from .._engine import INT64_MAX, INT64_MIN
from .._error import Error
from ..sympy._classes import outermost_calls


def _unsupported(reason: object) -> Error:
    return Error(
        f"shapesat {version} does not support PyTorch {torch.__version__}, and has left it "
        f"unchanged: {reason}"
    )


try:
    from torch._dynamo.source import TensorProperty, TensorPropertySource
    from torch._dynamo.symbolic_convert import tls as _dynamo
    from torch._inductor.codecache import FxGraphHashDetails
    from torch._inductor.codegen.triton import TritonKernel
    from torch._inductor.sizevars import SizeVarAllocator
    from torch._inductor.virtualized import V
    from torch.fx.experimental.symbolic_shapes import (
        ConstraintViolationError,
        GuardOnDataDependentSymNode,
        RuntimeAssert,
        ShapeEnv,
        ShapeGuard,
        StrictMinMaxConstraint,
        uninteresting_files,
    )
    from torch.utils._sympy.functions import FloorDiv, ModularIndexing
    from torch.utils._sympy.symbol import SymT, symbol_is_type
    from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy
    from torch.utils._traceback import CapturedTraceback
except ImportError as error:
    raise _unsupported(error) from error

INDEX_CLASSES = {"FloorDiv": FloorDiv, "ModularIndexing": ModularIndexing}

#: Both ends are included. None stands for infinity.
Range: TypeAlias = tuple[int | None, int | None]
#: The number of steps of each loop variable.
Extents: TypeAlias = Mapping[sympy.Basic, Any]

_SIZE = TensorProperty.SIZE
#: `var_to_val` was renamed.
_HINTS = "backed_var_to_val" if hasattr(ShapeEnv, "add_backed_var_to_val") else "var_to_val"
#: The attributes of a `ShapeEnv` that are used here, besides the methods that are wrapped.
_ATTRIBUTES = f"""{_HINTS} var_to_range var_to_sources replacements guards deferred_runtime_asserts
    num_deferred_runtime_asserts frozen runtime_asserts_frozen replace _debug_name _get_sloc
    _suppress_guards_tls _update_version_counter""".split()


class Sizes:
    """What one `ShapeEnv` knows. It does not keep that alive."""

    def __init__(self, env: Any) -> None:
        self._env = weakref.proxy(env)
        #: The least value that the user declared, for each size that has a range by name.
        self.declared: dict[sympy.Symbol, int] = {}
        #: Whether PyTorch would have refused this export. See `_waits`.
        self.is_rescued = False
        #: From then on, as in `run_decompositions`, PyTorch refuses no guard.
        self.has_met_constraints = False
        #: All tracing takes a size to be 2 or more, but only `torch.compile` checks that.
        output = getattr(getattr(_dynamo, "current_tx", None), "output", None)
        self._checks_small_sizes = (
            output is not None
            and output.shape_env is env
            and not (output.export or torch.compiler.is_exporting())
        )

    @property
    def is_exporting(self) -> bool:
        """PyTorch's own flag is already off when an export checks its guards."""
        is_checking = _thread.is_producing_guards and not self._checks_small_sizes
        return is_checking or torch.compiler.is_exporting()

    @property
    def ranges(self) -> dict[sympy.Symbol, object]:
        """To compare with a copy. A range that changes is replaced."""
        return self._env.var_to_range  # type: ignore[no-any-return]

    @property
    def replacements(self) -> dict[sympy.Symbol, sympy.Basic]:
        return self._env.replacements  # type: ignore[no-any-return]

    @property
    def condition_count(self) -> int:
        return len(self._env.guards) + int(self._env.num_deferred_runtime_asserts)

    def conditions(self) -> list[sympy.Basic]:
        """The guards and the runtime assertions."""
        asserts = itertools.chain(*self._env.deferred_runtime_asserts.values())
        return [each.expr for each in (*self._env.guards, *asserts)]

    def replace(self, expr: sympy.Basic) -> sympy.Basic:
        return self._env.replace(expr) if self._env.replacements else expr

    def hint(self, symbol: sympy.Basic) -> sympy.Basic | None:
        """Its value in the example. A value that is read from data has none."""
        return getattr(self._env, _HINTS).get(symbol)

    def is_size(self, symbol: sympy.Basic) -> bool:
        """Whether it has one value in all of a kernel."""
        return symbol in self.ranges or symbol_is_type(symbol, SymT.PRECOMPUTED_SIZE)

    def is_ordinary(self, symbol: sympy.Basic) -> bool:
        """The ragged axis of a nested tensor is no number."""
        return (hint := self.hint(symbol)) is None or bool(hint.is_Number)

    def name(self, symbol: sympy.Basic) -> str:
        """As in PyTorch's messages."""
        sources = self._env.var_to_sources.get(symbol)
        is_input = sources and self.hint(symbol) is not None
        return str(self._env._debug_name(sources[0]) if is_input else symbol)

    def bounds(self, expr: sympy.Basic) -> Range:
        """Of an integer, over all inputs that the program accepts."""
        if expr.is_Symbol and expr not in self.ranges:
            return 0 if expr.is_nonnegative else None, None
        if expr.is_Symbol:
            return as_range(self._range(expr))
        ranges = {each: self._range(each) for each in expr.free_symbols if each in self.ranges}
        try:
            return as_range(bound_sympy(expr, ranges))
        except Exception:  # Its analysis is partial, and fails in many ways.
            return None, None

    def may_be_empty(self, symbol: sympy.Basic) -> bool:
        """Whether it is a size that may be 0, and that the program could check."""
        sources = self._env.var_to_sources.get(symbol, ())
        is_axis = any(isinstance(source, TensorPropertySource) for source in sources)
        is_input = is_axis and symbol not in self.replacements
        return is_input and self._is_unchecked(symbol) and self.bounds(symbol)[0] == 0

    def traced_minima(self) -> Iterator[tuple[sympy.Symbol, int]]:
        """The least value of each input's size, where an exported program would not check it."""
        for symbol, sources in self._env.var_to_sources.items():
            is_layout = any(getattr(each, "prop", _SIZE) is not _SIZE for each in sources[:1])
            if is_layout or self.hint(symbol) is None or not self.is_ordinary(symbol):
                continue
            size, ranges = self.replace(symbol), self._env.var_to_range
            if any(ranges[part].lower in (1, 2) for part in size.free_symbols & ranges.keys()):
                least = as_range(bound_sympy(size, ranges))[0]
                if least is not None and least > 0:
                    yield symbol, least

    def _is_unchecked(self, symbol: sympy.Basic) -> bool:
        """Whether its least value is 2 only while it is traced."""
        if self._checks_small_sizes or not symbol.is_integer or self.hint(symbol) is None:
            return False
        return symbol in self.ranges and bool(self._env.var_to_range[symbol].lower == 2)

    def _range(self, symbol: sympy.Symbol) -> Any:
        known = self._env.var_to_range[symbol]
        if not self._is_unchecked(symbol):
            return known
        return ValueRanges(min(2, max(0, self.declared.get(symbol, 0))), known.upper)


def as_range(known: Any) -> Range:
    """PyTorch's own ends near those of int64 stand for infinity."""
    low, high = (
        int(end) if end.is_Integer and INT64_MIN + 1 < int(end) < INT64_MAX - 1 else None
        for end in (known.lower, known.upper)
    )
    return low, high


class Adviser(Protocol):
    """Answers for one `ShapeEnv`. None leaves a question to PyTorch."""

    sizes: Sizes

    def decide(self, expr: sympy.Basic, *, insist: bool = False) -> sympy.Basic | None: ...
    def decide_in_ranges(self, claim: sympy.Basic, *, insist: bool) -> sympy.Basic | None: ...
    def decide_in_loops(
        self, claim: sympy.Basic, facts: Sequence[sympy.Basic], ranges: Mapping[sympy.Basic, Any]
    ) -> sympy.Basic | None: ...
    def understands(self, claim: sympy.Basic) -> bool: ...
    def decide_unless_empty(
        self, claim: sympy.Basic, *, insist: bool
    ) -> tuple[sympy.Basic, list[sympy.Basic]] | None: ...
    def consequences(self, symbols: set[sympy.Basic]) -> list[sympy.Basic]: ...
    def note_on_data(self, claim: sympy.Basic) -> str | None: ...
    def note_on_guards(self, guards: Sequence[sympy.Basic]) -> str | None: ...
    def simplify_index(self, index: sympy.Basic, extents: Extents) -> sympy.Basic: ...
    def finish_index(self, index: sympy.Basic, extents: Extents) -> sympy.Basic | None: ...


class _Thread(threading.local):
    #: Inside `ShapeEnv.simplify`, which guards pass through on their way to the program. With the
    #: guards as facts, each would prove itself there and be lost.
    is_simplifying = False
    is_producing_guards = False


_thread = _Thread()


@contextlib.contextmanager
def _flag(name: str) -> Iterator[None]:
    before = getattr(_thread, name)
    setattr(_thread, name, True)
    try:
        yield
    finally:
        setattr(_thread, name, before)


def _add_note(error: Exception, note: str | None) -> None:
    """In the message itself, as Dynamo copies that into an error of its own."""
    if note and error.args and note not in str(error.args[0]):
        error.args = (f"{str(error.args[0]).rstrip()}\n\n{note}\n", *error.args[1:])


Advisers: TypeAlias = Callable[[Any], Adviser]


@dataclasses.dataclass(frozen=True)
class _Patch:
    owner: type
    name: str
    #: The parameters that `wrapper` relies on, which follow `self` in this order.
    parameters: tuple[str, ...]
    #: Takes the advisers, the original function, and that function's arguments.
    wrapper: Callable[..., Any]


_PATCHES: list[_Patch] = []


def _wraps(owner: type, name: str, *parameters: str) -> Callable[[Any], None]:
    return lambda wrapper: _PATCHES.append(_Patch(owner, name, parameters, wrapper))


@_wraps(ShapeEnv, "_maybe_evaluate_static", "expr", "unbacked_only", "compute_hint")
def _(advisers: Advisers, original: Any, env: Any, expr: Any, **options: Any) -> Any:
    axioms, ranges = options.get("axioms"), options.get("var_to_range")
    # The other options ask for something else, or under further assumptions.
    is_plain = not any(options[name] for name in options.keys() - {"axioms", "var_to_range"})
    answer = None
    if is_plain and _is_condition(expr):
        adviser = advisers(env)
        is_last = _thread.is_producing_guards and not _thread.is_simplifying and axioms == ()
        if _waits(adviser.sizes, expr):
            answer = original(env, expr, **options)
            if answer is None and is_last and _would_violate(adviser.sizes, expr):
                return _rescue(adviser, env, adviser.decide_in_ranges(expr, insist=True))
            return answer
        if _thread.is_simplifying or axioms == ():
            answer = adviser.decide_in_ranges(expr, insist=is_last)
        elif axioms is None and ranges is None:
            answer = adviser.decide(expr)
        else:
            answer = adviser.decide_in_loops(expr, axioms or (), dict(ranges or ()))
            # Only an optimization hangs on this, and PyTorch would take long to find no more.
            if adviser.understands(expr):
                return answer
    return original(env, expr, **options) if answer is None else answer


def _is_condition(expr: object) -> bool:
    """One with operands. To SymPy, a symbol is a `Boolean` too."""
    return isinstance(expr, sympy.logic.boolalg.Boolean) and bool(expr.args)


@_wraps(ShapeEnv, "simplify", "expr")
def _(advisers: Advisers, original: Any, env: Any, *args: Any, **options: Any) -> Any:
    with _flag("is_simplifying"):
        return original(env, *args, **options)


@_wraps(ShapeEnv, "_evaluate_expr", "orig_expr")
def _(advisers: Advisers, original: Any, env: Any, expr: Any, *args: Any, **options: Any) -> Any:
    """Here PyTorch adds a guard on what it cannot decide, or gives up if that depends on data."""
    adviser = advisers(env)
    if _would_guard_export(env, expr):
        waits = _waits(sizes := adviser.sizes, expr)
        if not waits or (_would_violate(sizes, expr) and not sizes.has_met_constraints):
            if (answer := adviser.decide(expr, insist=True)) is None:
                answer = _assert_not_empty(adviser, env, expr, insist=False)
            if answer is not None:
                return _rescue(adviser, env, answer) if waits else answer
    try:
        return original(env, expr, *args, **options)
    except GuardOnDataDependentSymNode as error:
        if (answer := adviser.decide(expr, insist=True)) is None:
            answer = _assert_not_empty(adviser, env, expr, insist=True)
        if answer is not None:
            return _rescue(adviser, env, answer)
        _add_note(error, adviser.note_on_data(expr))
        raise


def _waits(sizes: Sizes, expr: Any) -> bool:
    """Whether an export must go as it would without the hook, until PyTorch is about to refuse it.

    PyTorch's own trace may be wrong for sizes 0 and 1. So a program that it would have refused
    must reject those, and one that it exports must keep accepting them. An earlier answer on data
    or on declared ranges would hide which of the two this is.
    """
    if sizes.is_rescued or not sizes.is_exporting:
        return False
    may_refuse = sizes.declared or any(sizes.hint(symbol) is None for symbol in expr.free_symbols)
    return bool(may_refuse) and any(sizes.traced_minima())


def _would_violate(sizes: Sizes, guard: Any) -> bool:
    """PyTorch refuses a guard on one declared size, and checks one on several at run time."""
    symbols = sizes.replace(guard).free_symbols
    return len(symbols) == 1 and symbols <= sizes.declared.keys()


def _rescue(adviser: Adviser, env: Any, answer: Any) -> Any:
    """If there is an `answer`, the program will check that sizes are as large as traced."""
    if answer is not None and adviser.sizes.is_exporting and not adviser.sizes.is_rescued:
        adviser.sizes.is_rescued = True
        for size, least in list(adviser.sizes.traced_minima()):
            _assert_at_least(env, size, least)
    return answer


def _would_guard_export(env: Any, expr: Any) -> bool:
    return (
        torch.compiler.is_exporting()
        and _is_condition(expr)
        and expr.free_symbols <= getattr(env, _HINTS).keys()
        and env._maybe_evaluate_static(expr) is None
    )


def _assert_not_empty(adviser: Adviser, env: Any, claim: Any, *, insist: bool) -> Any:
    """The value of a claim that needs only sizes above 0. The program will check those."""
    is_closed = env.frozen or env.runtime_asserts_frozen or env._suppress_guards_tls()
    if is_closed or not (torch.compiler.is_exporting() and _is_condition(claim)):
        return None
    answer, sizes = adviser.decide_unless_empty(claim, insist=insist) or (None, [])
    for size in sizes:
        _assert_at_least(env, size, 1)
    return answer


def _assert_at_least(env: Any, size: sympy.Basic, least: int) -> None:
    # Evaluated, it might be true: PyTorch's symbols are positive.
    condition = sympy.Le(least, size, evaluate=False)
    check = RuntimeAssert(condition, str(condition), CapturedTraceback.extract())
    env.deferred_runtime_asserts.setdefault(None, []).append(check)
    env.num_deferred_runtime_asserts += 1
    env._update_version_counter()


@_wraps(ShapeEnv, "create_symbol", "val", "source", "dynamic_dim", "constraint_dim")
def _(advisers: Advisers, original: Any, env: Any, *args: Any, **options: Any) -> Any:
    symbol = original(env, *args, **options)
    constraint = args[3] if len(args) > 3 else options.get("constraint_dim")
    if isinstance(constraint, StrictMinMaxConstraint) and symbol.is_Symbol:
        advisers(env).sizes.declared.setdefault(symbol, as_range(constraint.vr)[0] or 0)
    return symbol


@_wraps(ShapeEnv, "produce_guards_verbose")
def _(advisers: Advisers, original: Any, env: Any, *args: Any, **options: Any) -> Any:
    try:
        with _flag("is_producing_guards"):
            result = original(env, *args, **options)
    except ConstraintViolationError as error:
        guards = [guard.expr for guard in env.guards]
        left = [guard for guard in guards if env._maybe_evaluate_static(guard, axioms=()) is None]
        _add_note(error, advisers(env).note_on_guards(left))
        raise
    advisers(env).sizes.has_met_constraints = True
    return result


@_wraps(ShapeEnv, "get_pruned_guards", "symints")
def _(advisers: Advisers, original: Any, env: Any, symints: Sequence[Any]) -> Any:
    """A cached graph keeps only the guards on its own sizes, yet others may have led to it."""
    guards = original(env, symints)
    if len(guards) == len(env.guards) and not env.num_deferred_runtime_asserts:
        return guards
    known = dict.fromkeys(ShapeGuard._fields, False)
    claims = advisers(env).consequences({each.node.expr for each in symints})
    return guards + [ShapeGuard(**known | {"expr": c, "sloc": env._get_sloc()}) for c in claims]


@_wraps(FloorDiv, "eval", "base", "divisor")
def _(advisers: Advisers, original: Any, kind: Any, base: Any, divisor: Any) -> Any:
    """To cancel a common factor it calls `sympy.simplify`, which is slow on nested divisions."""
    if divisor.is_Number:
        return original(kind, base, divisor)
    calls = [call for call in outermost_calls(base, divisor) if call.is_integer]
    if not calls or base in calls:
        return original(kind, base, divisor)
    symbols = {call: _stand_in(place) for place, call in enumerate(calls)}
    result = kind(*(args := (base.xreplace(symbols), divisor.xreplace(symbols))))
    if result.func is kind and result.args == args:
        return None
    return result.xreplace({symbol: call for call, symbol in symbols.items()})


@functools.cache
def _stand_in(place: int) -> sympy.Symbol:
    return sympy.Dummy(f"call{place}", integer=True)


@_wraps(FxGraphHashDetails, "__init__")
def _(advisers: Advisers, original: Any, details: Any, *args: Any, **options: Any) -> None:
    """The setting `cache_key_tag` would reach only the thread that called `enable`."""
    original(details, *args, **options)
    details.shapesat_version = version


@_wraps(SizeVarAllocator, "_simplify_with_ranges", "expr", "var_ranges")
def _(advisers: Advisers, original: Any, sizevars: Any, expr: Any, var_ranges: Any) -> Any:
    index = advisers(sizevars.shape_env).simplify_index(sizevars.simplify(expr), var_ranges)
    if not index.has(FloorDiv, ModularIndexing):
        return sizevars.simplify(index)
    return original(sizevars, index, var_ranges)


def _compare_lazily(name: str, relation: Any) -> None:
    @_wraps(SizeVarAllocator, f"statically_known_{name}", "left", "right")
    def _(advisers: Advisers, original: Any, sizevars: Any, left: Any, right: Any) -> Any:
        """SymPy's attempt to evaluate the relation takes longer than the answer."""
        is_symbolic = any(getattr(side, "args", None) for side in (left, right))
        if is_symbolic and all(isinstance(side, int | sympy.Expr) for side in (left, right)):
            claim = relation(left, right, evaluate=False)
            if (answer := advisers(sizevars.shape_env).decide(claim)) is not None:
                return bool(answer)
        return original(sizevars, left, right)


_compare_lazily("equals", sympy.Eq)
_compare_lazily("leq", sympy.Le)
_compare_lazily("geq", sympy.Ge)
_compare_lazily("lt", sympy.Lt)
_compare_lazily("gt", sympy.Gt)


@_wraps(TritonKernel, "index_to_str", "index")
def _(advisers: Advisers, original: Any, kernel: Any, index: Any) -> Any:
    """Nothing expands an index after this, so here it can keep its factors."""
    if not (isinstance(index, sympy.Expr) and index.args):
        return original(kernel, index)
    sizevars = V.graph.sizevars
    result = advisers(sizevars.shape_env).finish_index(
        sizevars.simplify(index), kernel.var_ranges()
    )
    if result is None:
        return original(kernel, index)
    names = {s: kernel.rename_indexing(s) for s in sorted(result.free_symbols, key=str)}
    return kernel.kexpr(_renamed(result, names), simplify=False)


def _renamed(expr: sympy.Basic, names: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """Without evaluating it again."""
    if not expr.args:
        return names.get(expr, expr)
    args = [_renamed(arg, names) for arg in expr.args]
    if expr.is_Add or expr.is_Mul:
        return expr._from_args(args, True)
    return expr.func(*args, evaluate=False)


def _function(patch: _Patch) -> Any:
    found = getattr(patch.owner, patch.name, None)
    return found.__func__ if inspect.ismethod(found) else found


def _mismatches() -> Iterator[str]:
    for patch in _PATCHES:
        name = f"{patch.owner.__name__}.{patch.name}"
        if not callable(function := _function(patch)):
            yield f"there is no {name}"
            continue
        _, *parameters = inspect.signature(function).parameters
        if tuple(parameters[: len(patch.parameters)]) != patch.parameters:
            yield f"{name} does not start with the parameters {', '.join(patch.parameters)}"
    env = ShapeEnv()
    yield from (f"there is no ShapeEnv.{name}" for name in _ATTRIBUTES if not hasattr(env, name))
    if getattr(ShapeGuard, "_fields", ())[:2] != ("expr", "sloc"):
        yield "a ShapeGuard does not start with expr, sloc"
    if list(inspect.signature(RuntimeAssert).parameters) != ["expr", "msg", "stack"]:
        yield "a RuntimeAssert is not made of expr, msg, stack"
    if not hasattr(torch.compiler, "is_exporting"):
        yield "there is no torch.compiler.is_exporting"


class Patches:
    """Wraps PyTorch's functions: all of them, or none if one is not as expected."""

    def __init__(self, advisers: Advisers) -> None:
        if reasons := list(_mismatches()):
            raise _unsupported("; ".join(reasons))
        self._is_active = True
        # PyTorch's messages blame the innermost frame that is in no such file.
        uninteresting_files().add(__file__)
        self._applied = [self._apply(patch, advisers) for patch in _PATCHES]

    def _apply(self, patch: _Patch, advisers: Advisers) -> tuple[_Patch, Any, Any]:
        original, own = _function(patch), vars(patch.owner).get(patch.name)

        @functools.wraps(original)
        def wrapper(*args: Any, **options: Any) -> Any:
            if self._is_active:
                return patch.wrapper(advisers, original, *args, **options)
            return original(*args, **options)

        method = classmethod(wrapper) if isinstance(own, classmethod) else wrapper
        setattr(patch.owner, patch.name, method)
        return patch, method, own

    def remove(self) -> None:
        """A wrapper that other code has wrapped in turn stays, and does nothing."""
        self._is_active = False
        uninteresting_files().discard(__file__)
        for patch, wrapper, own in self._applied:
            if vars(patch.owner).get(patch.name) is not wrapper:
                continue
            if own is None:
                delattr(patch.owner, patch.name)
            else:
                setattr(patch.owner, patch.name, own)
