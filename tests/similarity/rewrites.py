"""Rewrites a copied program's statements, loops, conditions and helpers, as a student might.

Most edits keep what the program does. `remove_statement` makes a copy that is partly wrong.
"""

import ast
import copy
from itertools import pairwise

from similarity.disguises import disguised

OPPOSITE = {ast.Lt: ast.GtE, ast.LtE: ast.Gt, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
OPPOSITE |= {second: first for first, second in OPPOSITE.items()}
JUMPS = (ast.Return, ast.Break, ast.Continue, ast.Yield, ast.Global, ast.Nonlocal, ast.FunctionDef)


def rewritten(text, random, share):
    """Renamed and re-commented, with as many edits as `share` of its statements."""
    tree = ast.parse(text)
    statements = sum(isinstance(node, ast.stmt) for node in ast.walk(tree))
    for _ in range(round(share * statements)):
        for edit in random.sample(EDITS, len(EDITS)):
            if _apply(edit, tree, random):
                tree = ast.parse(ast.unparse(ast.fix_missing_locations(tree)))
                break
    return disguised(ast.unparse(tree), random, edits=0)


def _apply(edit, tree, random):
    """Tries an edit on each statement inside a function. It returns what replaces the statement."""
    places = [
        (function, block, index)
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        for block in (getattr(node, "body", None), getattr(node, "orelse", None))
        if isinstance(block, list)
        for index in range(len(block))
    ]
    for function, block, index in random.sample(places, len(places)):
        place = _Place(tree, function, block, index, random)
        if (statements := edit(block[index], place)) is not None:
            block[index : index + 1] = statements
            return True
    return False


class _Place:
    def __init__(self, tree, function, block, index, random):
        self.tree, self.function, self.block, self.index = tree, function, block, index
        self.random = random

    def fresh(self):
        return f"new{self.random.randrange(10**9)}"


def _code(template, *nodes, body=()):
    """Statements from a template, with the nodes at each {} and `body` at the line BODY."""
    texts = [node if isinstance(node, str) else ast.unparse(node) for node in nodes]
    tree = ast.parse(template.format(*texts))
    for node in list(ast.walk(tree)):
        block = getattr(node, "body", None)
        for index, statement in enumerate(list(block) if isinstance(block, list) else ()):
            if ast.unparse(ast.fix_missing_locations(statement)) == "BODY":
                block[index : index + 1] = body
    return tree.body


def _names(node, context=ast.expr_context):
    nodes = ast.walk(node)
    return {
        each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, context)
    }


def _has(node, kinds):
    return any(isinstance(each, kinds) for each in ast.walk(node))


def _replace(root, change):
    class Replacer(ast.NodeTransformer):
        def visit(self, node):
            return change(node) or self.generic_visit(node)

    return Replacer().visit(root)


def _negated(test):
    match test:
        case ast.Compare(left, [sign], right) if type(sign) in OPPOSITE:
            return ast.Compare(left, [OPPOSITE[type(sign)]()], right)
        case ast.BoolOp(connective, values):
            other = ast.Or() if isinstance(connective, ast.And) else ast.And()
            return ast.BoolOp(other, [_negated(value) for value in values])
        case ast.UnaryOp(ast.Not(), operand):
            return operand
    return ast.UnaryOp(ast.Not(), test)


def _inner_expressions(statement, place):
    """The parts of a simple statement's value, or of a test, that could be computed before it."""
    value = statement.test if isinstance(statement, ast.If) else getattr(statement, "value", None)
    if value is None or _has(value, (ast.comprehension, ast.Lambda, ast.BoolOp, ast.IfExp)):
        return []
    kinds = (ast.BinOp, ast.Subscript, ast.Call, ast.Compare)
    parts = [node for node in ast.walk(value) if isinstance(node, kinds)]
    return place.random.sample(parts, len(parts))


def swap_statements(statement, place):
    for first, second in pairwise(place.block[place.index : place.index + 2]):
        simple = all(isinstance(each, ast.Assign | ast.AugAssign) for each in (first, second))
        written = (
            [_names(getattr(each, "target", None) or each.targets[0]) for each in (first, second)]
            if simple
            else []
        )
        if simple and not (written[0] & _names(second) or written[1] & _names(first)):
            place.block[place.index + 1] = first
            return [second]


def add_statement(statement, place):
    names = [argument.arg for argument in place.function.args.args] or ["None"]
    template = place.random.choice(
        [
            "{0} = 0",
            "{0} = {1}",
            "{0} = [{1}]\n{0}.append({2})",
            "print('now', {1})",
            "assert {1} is not None",
            "if {1} is None:\n    raise ValueError('missing')",
            "{0} = False\nif {0}:\n    print({1}, {2})",
            "{0} = 0\nwhile {0} < {2}:\n    {0} += 1",
        ]
    )
    values = place.fresh(), place.random.choice(names), str(place.random.randrange(2, 9))
    return [*_code(template, *values), statement]


def remove_statement(statement, place):
    size = sum(isinstance(node, ast.stmt) for node in ast.walk(statement))
    if len(place.block) > 1 and size <= 2:
        return []


def change_loop(statement, place):
    counter = place.fresh()
    match statement:
        case ast.For(name, ast.Call(ast.Name("range"), limits), body, []) if len(
            limits
        ) <= 2 and not _has(statement, ast.Continue):
            start, stop = ["0", *limits][-2:]
            template = "{0} = {1}\nwhile {0} < {2}:\n    BODY\n    {0} += 1"
            return _code(template, name, start, stop, body=body)
        case ast.For(ast.Tuple([index, item]), ast.Call(ast.Name("enumerate"), [items]), body, []):
            template = "for {0} in range(len({2})):\n    {1} = {2}[{0}]\n    BODY"
            return _code(template, index, item, items, body=body)
        case ast.For(item, ast.Name() | ast.Subscript() as items, body, []):
            template = "for {0} in range(len({2})):\n    {1} = {2}[{0}]\n    BODY"
            return _code(template, counter, item, items, body=body)
        case ast.While(test, body, []) if not isinstance(test, ast.Constant):
            template = "while True:\n    if {}:\n        break\n    BODY"
            return _code(template, _negated(test), body=body)
        case ast.Assign([ast.Name() as name], ast.ListComp(item, [loop])) if name.id not in _names(
            statement.value
        ):
            test = " and ".join(f"({ast.unparse(test)})" for test in loop.ifs)
            template = "{0} = []\nfor {1} in {2}:\n" + "    if {4}:\n    " * bool(test)
            return _code(template + "    {0}.append({3})", name, loop.target, loop.iter, item, test)


def change_branches(statement, place):
    match statement:
        case ast.If(test, [ast.Return(first)], [ast.Return(second)]) if first and second:
            return [ast.Return(ast.IfExp(test, first, second))]
        case ast.If(test, [*_, ast.Return()] as body, [_, *_] as other) if (
            place.random.random() < 0.5
        ):
            return [ast.If(test, body, []), *other]
        case ast.If(test, body, [_, *_] as other):
            return [ast.If(_negated(test), other, body)]
        case ast.If(ast.BoolOp(ast.And(), [first, second]), body, []):
            return [ast.If(first, [ast.If(second, body, [])], [])]
        case ast.If(ast.BoolOp(ast.Or(), [first, second]), body, []):
            return [ast.If(first, body, [ast.If(second, copy.deepcopy(body), [])])]
        case ast.If(test, [*_, ast.Return()] as body, []) if place.block[place.index + 1 :]:
            rest = place.block[place.index + 1 :]
            del place.block[place.index + 1 :]
            return [ast.If(_negated(test), rest, body)]
        case ast.If(test, body, []):
            return [ast.If(_negated(test), [ast.Pass()], body)]


def change_condition(statement, place):
    def change(node):
        match node:
            case ast.Compare(ast.Call(ast.Name("len"), [items]), [ast.Eq()], [ast.Constant(0)]):
                template, values = place.random.choice(["not {}", "len({}) < 1"]), [items]
            case ast.Compare(items, [ast.Eq()], [ast.List([]) | ast.Tuple([])]):
                template, values = "len({}) == 0", [items]
            case ast.Compare(low, [first, second], [middle, high]):
                halves = [
                    ast.Compare(low, [first], [middle]),
                    ast.Compare(middle, [second], [high]),
                ]
                template, values = "{1} and {0}", halves
            case ast.Compare(left, [ast.LtE()], [right]):
                template, values = "({0}) < ({1}) or ({0}) == ({1})", [left, right]
            case ast.Compare(left, [ast.Gt()], [right]):
                template, values = "({}) - ({}) > 0", [left, right]
            case ast.Compare(item, [ast.NotIn()], [ast.Name() as items]):
                template, values = "{1}.count({0}) == 0", [item, items]
            case ast.Compare():
                template, values = "not ({})", [_negated(node)]
            case _:
                return None
        return _code(template, *values)[0].value

    if isinstance(statement, ast.If | ast.While) and _has(statement.test, ast.Compare):
        statement.test = _replace(statement.test, change)
        return [statement]


def change_update(statement, place):
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name() as items, "append"), [item])):
            return _code(place.random.choice(["{} += [{}]", "{}.extend([{}])"]), items, item)
        case ast.AugAssign(items, ast.Add(), ast.List([item])):
            return _code("{}.append({})", items, item)
        case ast.AugAssign(name, sign, value):
            return [ast.Assign([name], ast.BinOp(name, sign, value))]
        case ast.Assign([ast.Tuple([first, second])], ast.Tuple([one, other])):
            template = "{0} = {4}\n{1} = {3}\n{2} = {0}"
            return _code(template, place.fresh(), first, second, one, other)


def extract_variable(statement, place):
    for part in _inner_expressions(statement, place):
        name = place.fresh()
        assignment = _code("{} = {}", name, part)
        return [*assignment, _replace(statement, lambda n, p=part, v=name: n is p and ast.Name(v))]


def inline_variable(statement, place):
    match statement:
        case ast.Assign([ast.Name(name)], ast.BinOp() | ast.Subscript() | ast.Compare() as value):
            nodes = list(ast.walk(place.function))
            stores = [
                n.id
                for n in nodes
                if isinstance(getattr(n, "ctx", None), ast.Store) and isinstance(n, ast.Name)
            ]
            is_fixed = all(stores.count(each) <= 1 for each in {name, *_names(value)})
            if (
                is_fixed
                and len(place.block) > 1
                and name not in _names(value)
                and not _has(value, ast.List)
            ):
                _replace(
                    place.function,
                    lambda n: (n is statement and n) or (getattr(n, "id", "") == name and value),
                )
                return []


def extract_helper(statement, place):
    local = _names(place.function, ast.Store) | {each.arg for each in place.function.args.args}
    name = place.fresh()
    if isinstance(statement, ast.For) and not _has(statement, JUMPS):
        own = set().union(
            *(_names(n.target) for n in ast.walk(statement) if isinstance(n, ast.For))
        )
        before = set().union(*(_names(each, ast.Store) for each in place.block[: place.index]))
        results = ", ".join(sorted(_names(statement, ast.Store) & before - own))
        inner = _names(statement, ast.Store) - before
        given = ", ".join(sorted(_names(statement) & local - inner))
        place.tree.body[:0] = _code(
            "def {}({}):\n    BODY\n    return {}", name, given, results, body=[statement]
        )
        return _code("{2} = {0}({1})" if results else "{0}({1})", name, given, results)
    for part in _inner_expressions(statement, place):
        given = ", ".join(sorted(_names(part) & local))
        place.tree.body[:0] = _code("def {}({}):\n    return {}", name, given, part)
        call = _code("{}({})", name, given)[0].value
        return [_replace(statement, lambda node, part=part, call=call: node is part and call)]


def inline_helper(statement, place):
    match statement:
        case ast.Assign(value=ast.Call(ast.Name(name), values, [])) | ast.Return(
            ast.Call(ast.Name(name), values, [])
        ):
            for helper in ast.walk(place.tree):
                if not (isinstance(helper, ast.FunctionDef) and helper.name == name):
                    continue
                *body, last = copy.deepcopy(helper.body)
                is_plain = name not in _names(helper) and not any(
                    _has(each, JUMPS) for each in body
                )
                if (
                    is_plain
                    and helper is not place.function
                    and isinstance(last, ast.Return)
                    and last.value
                ):
                    given = zip(helper.args.args, values, strict=False)
                    statement.value = last.value
                    bound = [_code("{} = {}", each.arg, value)[0] for each, value in given]
                    return [*bound, *body, statement]


EDITS = [
    *(swap_statements, add_statement, remove_statement),
    *(change_loop, change_branches, change_condition, change_update),
    *(extract_variable, inline_variable, extract_helper, inline_helper),
]
