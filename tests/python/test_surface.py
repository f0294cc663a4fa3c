"""The public names and how each is called. Programs rely on them, so they may only grow."""

import inspect
import pickle
import pkgutil

import pytest

import shapesat

ADAPTERS = ("onnx", "pytensor", "sympy", "torch")
ASK = "(source, *, assume=(), effort='default')"
ADAPTED = "ranges=None, *, assume=(), effort='default')"
SURFACE = {
    "shapesat": {
        "Bounds": "(low, high)",
        "Context": "(*, effort='default', rules=(), default_rules=True, trust_rules=False, "
        "timeout=None, cost='size')",
        "Error": "(text)",
        "Executable": None,
        "Expr": None,
        "Function": "(name, parameters=1, *, returns='int')",
        "Proof": "(verdict, counterexample=None)",
        "Simplifier": "(*, assume=(), effort='default', rules=(), default_rules=True, "
        "trust_rules=False, timeout=None, cost='size', input='text', format='text')",
        "bounds": "(source, *, over=None, assume=(), effort='default')",
        "compile": "(source, *, device='auto', assume=(), effort='default')",
        "dim": "(name)",
        "explain": ASK,
        "fits": "(source, *, bits=32, assume=(), effort='default')",
        "injective": "(source, *, over, assume=(), effort='default')",
        "integer": "(name)",
        "maximum": "(a, b, /, *others)",
        "minimum": "(a, b, /, *others)",
        "prove": "(claim, *, assume=(), effort='default')",
        "simplify": "(source, *, assume=(), effort='default', cost='size', input='text', "
        "format='text')",
        "suggest": "(claim, *, assume=(), effort='default')",
        "tdiv": "(a, b, /)",
        "tmod": "(a, b, /)",
        "where": "(condition, a, b, /)",
    },
    "shapesat.Executable": {"notes": None},
    "shapesat.Expr": {},
    "shapesat.Simplifier": {
        "bounds": "(self, source, *, over=None)",
        "compile": "(self, source, *, device='auto')",
        "explain": "(self, source)",
        "fits": "(self, source, *, bits=32)",
        "injective": "(self, source, *, over)",
        "prove": "(self, claim)",
        "simplify": "(self, source)",
        "suggest": "(self, claim)",
    },
    "shapesat.onnx": {
        "optimize": "(model, *, assume=(), dims=None, trust_names=False, annotate=False)"
    },
    "shapesat.pytensor": {"register": "()"},
    "shapesat.sympy": {"prove": f"(claim, {ADAPTED}", "simplify": f"(expr, {ADAPTED}"},
}


def call_form(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


@pytest.mark.parametrize("path", SURFACE)
def test_the_public_names(path):
    owner = pkgutil.resolve_name(path)
    names = {name for name in vars(owner) if name[0] != "_" and name not in ADAPTERS}
    assert names == set(SURFACE[path]) == set(getattr(owner, "__all__", names)) - {"__version__"}
    for name, form in SURFACE[path].items():
        assert form is None or call_form(getattr(owner, name)) == form


def test_a_pickle_of_the_first_release_loads():
    data = b"cshapesat._expr\n_unflatten\n(((Vvar\nVn\nVdim\nt(Vint\nI1\nt(V+\nI0\nI1\ntltR."
    assert pickle.loads(data) == shapesat.dim("n") + 1
