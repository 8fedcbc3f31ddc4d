"""The stored GPT-2 data, and the capstone's solution against the model's own output."""

import numpy as np
import pytest

import ascendsim as asc
from ascendsim.course import gpt2
from ascendsim.course.lesson_10_layernorm.formula import layernorm, size_of_terms
from tests.course.harness import Lesson

ROUNDING = {asc.half: 2**-11, asc.bfloat16: 2**-8, asc.float32: 2**-24}


def exact_operands(layer):
    return (*(array.astype(np.float64) for array in layer[:3]), gpt2.EPSILON)


def share_of_stated_tolerance(y, layer, dtype):
    """The tolerance is the one that solutions/10_layernorm.ipynb states."""
    allowed = (6 * ROUNDING[dtype] + 2**-10) * size_of_terms(*exact_operands(layer))
    return (abs(y.astype(np.float64) - layer.y) / allowed).max()


@pytest.fixture(scope="module")
def solution():
    lesson = Lesson("10_layernorm")
    return lesson.solution(next(each for each in lesson.exercises if each.id == "layernorm_deliver"))


@pytest.mark.parametrize("number", gpt2.LAYERS)
def test_the_reference_agrees_with_the_models_output(number):
    layer = gpt2.layer(number)
    assert layer.x.shape == layer.y.shape == (len(gpt2.tokens()), 768) == (19, 768)
    assert {array.dtype for array in layer} == {np.dtype(np.float32)}
    operands = exact_operands(layer)
    assert (abs(layernorm(*operands) - layer.y) <= 2**-20 * size_of_terms(*operands)).all()


@pytest.mark.parametrize("dtype", ROUNDING, ids=str)
@pytest.mark.parametrize("number", gpt2.LAYERS)
def test_the_solution_matches_the_models_output(solution, number, dtype):
    layer = gpt2.layer(number)
    x, y = layer.x.astype(dtype), np.zeros(layer.y.shape, dtype)
    run = solution[8](x, layer.gamma.astype(asc.half), layer.beta.astype(asc.half), y, *x.shape, gpt2.EPSILON)
    assert run.ok
    assert share_of_stated_tolerance(y, layer, dtype) <= 0.5


@pytest.mark.parametrize("dtype", ROUNDING, ids=str)
def test_the_stated_tolerance_refuses_one_overflowed_row(dtype):
    layer = gpt2.layer(11)
    y = layer.y.copy()
    y[6] = layer.beta  # what is left when the deviation is inf
    assert share_of_stated_tolerance(y, layer, dtype) > 4


def test_changing_a_layer_does_not_change_the_next_copy():
    gpt2.layer(0).x[:] = 0
    assert gpt2.layer(0).x.any()


def test_a_layer_that_is_not_stored_names_those_that_are():
    with pytest.raises(ValueError, match=r"layers 0, 1, 2, 3, 6, .* not 4"):
        gpt2.layer(4)
