from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from shadowcat.bank import Membership


@given(st.lists(st.sets(st.integers(0, 9), min_size=1, max_size=4), max_size=20))
def test_cliques_forbid_exactly_the_pairs_that_the_enemy_sets_do(sets):
    graph = Membership(10).with_groups("enemy", {str(n): items for n, items in enumerate(sets)})
    cliques = [clique for _, clique in graph.enemy_cliques()]

    def pairs(groups):
        return {pair for group in groups for pair in combinations(sorted(group), 2)}

    assert pairs(cliques) == pairs(sets)


def test_three_pairs_become_one_clique():
    graph = Membership(4).with_groups("enemy", {"a": [0, 1], "b": [1, 2], "c": [0, 2]})
    assert list(graph.enemy_cliques()) == [("a", [0, 1, 2])]
