import pytest
from stack import Stack


def test_a_new_stack_is_empty():
    assert len(Stack()) == 0


@pytest.mark.points(3)
@pytest.mark.parametrize("items", [[7], [1, 2, 3], ["a", "b"]], ids=["one", "three", "text"])
def test_items_come_back_in_reverse(items):
    stack = Stack()
    for item in items:
        stack.push(item)

    assert [stack.pop() for _ in items] == items[::-1]


def test_an_empty_stack_cannot_be_popped():
    with pytest.raises(IndexError):
        Stack().pop()
