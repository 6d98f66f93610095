from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_cycle():
    """An import inside a function counts. One that only a type checker follows does not."""
    graph = grimp.build_graph("tilegrade", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    order = list(TopologicalSorter(imports).static_order())  # Raises an error that names a cycle.

    assert order.index("tilegrade.model.settings") < order.index("tilegrade.cli.check")
