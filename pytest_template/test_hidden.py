import pytest
from hypothesis import given
from hypothesis import strategies as st
from stack import Stack


def test_two_stacks_share_nothing():
    one, other = Stack(), Stack()
    one.push(1)

    assert (len(one), len(other)) == (1, 0)


@pytest.mark.points(4)
@given(st.lists(st.integers()))
def test_any_items_are_counted_and_come_back(items):
    stack = Stack()
    for item in items:
        stack.push(item)

    assert len(stack) == len(items)
    assert [stack.pop() for _ in items] == items[::-1]
