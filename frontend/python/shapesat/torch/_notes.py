def on_check(*a): return None
def on_guards(*a): return None
def some_value(known, term):
    return known.graph.value(known.everything.simplify(term))
