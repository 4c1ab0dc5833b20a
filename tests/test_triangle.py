"""The stored triangle, held against the whole matrix."""

import math
from unittest.mock import Mock

import numpy as np
import pytest

from svmref import RBF, tuning
from svmref.numerics import compiled
from svmref.numerics.gram import gram_operator, triangle
from svmref.numerics.gram.base import SAFETY
from svmref.numerics.gram.triangle import Triangle, TriangleGram
from tests.test_gram import assert_is_the_matrix, data


def stored(K, kind=np.float64):
    whole, packed = slice(0, len(K)), Triangle(np.full(K.size, np.nan, kind), len(K))
    packed.write(whole, whole, np.where(np.tri(len(K)), K, np.nan))
    return packed


def test_the_rows_of_the_lower_triangle_follow_one_another():
    K = np.array([[1.0, 2, 4], [2, 3, 5], [4, 5, 6]])
    assert stored(K).packed.tolist() == [1, 2, 3, 4, 5, 6]
    for rows, columns in ([2, 0, 1], [1, 2]), ([2], [0, 1]), ([0, 1], [0]):
        read = stored(K).read(np.array(rows), np.array(columns))
        assert read.tolist() == K[np.ix_(rows, columns)].tolist()


def test_the_operator_is_the_matrix(monkeypatch):
    monkeypatch.setattr(tuning, "tile_side", lambda cost, is_slow_to_start: 16)
    X = data(70)[0]
    assert_is_the_matrix(TriangleGram(gram_operator(RBF(1), X)), RBF(1)(X))


@pytest.mark.parametrize(("rows", "columns", "passes"), [(20, 2, 0), (7, 6, 1), (20, 20, 1)])
def test_few_entries_are_picked_out_and_many_take_one_pass(rows, columns, passes):
    gram = TriangleGram(gram_operator(RBF(1), data(20)[0]))
    gram.triangle.product = Mock(wraps=gram.triangle.product)
    gram.matvec(1.0 * (np.arange(20) < columns), np.arange(rows))
    assert gram.triangle.product.call_count == passes


@pytest.mark.skipif(not compiled.ENABLED, reason="as Python, the loop has one long sum")
@pytest.mark.parametrize(("kind", "ulps"), [(np.float64, SAFETY), (np.float32, 16)])
def test_a_product_keeps_its_digits_over_many_rows(kind, ulps):
    K, v = RBF(0.01)(data(1500)[0]), np.random.default_rng(0).random(1500)
    found, exact = stored(K, kind).product(v), [math.fsum(row * v) for row in K]
    assert found.dtype == np.float64
    np.testing.assert_allclose(found, exact, rtol=ulps * np.finfo(kind).eps)


@pytest.mark.parametrize(("limit", "threaded"), [(48, False), (47, True)])
def test_only_a_large_product_takes_threads(limit, threaded, monkeypatch):
    monkeypatch.setattr(tuning, "THREADED_BYTES", limit)
    monkeypatch.setattr(triangle, "for_each", spy := Mock(wraps=triangle.for_each))
    assert stored(np.eye(3)).product(np.arange(3)).tolist() == [0, 1, 2]
    assert spy.call_args.kwargs == {"threaded": threaded}


def test_a_float32_triangle_multiplies_in_float32_and_gives_float64():
    product = stored(np.eye(2) * 3, np.float32).product(np.array([0.1, 1]))
    assert (product.dtype, product.tolist()) == (np.float64, [np.float32(0.1) * np.float32(3), 3])
