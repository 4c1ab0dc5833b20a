"""LIBSVM data files, as people save them and as they get damaged."""

import bz2
import gzip
import lzma

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_svmlight_file

from svmref.errors import InvalidInput
from svmref.formats import libsvm_data, read_data
from tests.formats.damage import damaged

CLEAN = "+1 1:0.5 3:-2\n-1 2:1e-3\n+1\n-1 1:4 2:5 3:6\n"
X = [[0.5, 0, -2], [0, 1e-3, 0], [0, 0, 0], [4, 5, 6]]
Y = [1, -1, 1, -1]


@pytest.fixture(autouse=True, scope="module", params=[0, 2**16], ids=["SciPy", "NumPy"])
def either_parser(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(libsvm_data, "MANY_NUMBERS", request.param)
        yield


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n  \n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", " # id:7, résumé\n"),
        CLEAN.replace("+1", "+1 qid:3").replace("\n-1", "\n-1.0 qid:4"),
        "\ufeff" + CLEAN,
        "1. 1:+.5 +3:-.2E+1\n-1   2:0.001 3:1e-999\n1\n-1 01:4 2:05 3:6.\n",
        "# made by, for example, scikit-learn\n#\n" + CLEAN,
        "1 0:0.5 2:-2\n-1 1:1e-3\n1\n-1 0:4 1:5 2:6\n",
    ],
)
def test_every_way_of_saving_gives_the_same_data(file, text):
    data = read_data(file(text))
    assert data.X.tolist() == X
    assert data.y.tolist() == Y


@pytest.mark.parametrize(("name", "module"), [("a.gz", gzip), ("a.BZ2", bz2), ("a.xz", lzma)])
def test_packed_files_are_read_whole_or_not_at_all(file, name, module):
    packed = module.compress(CLEAN.encode())
    assert read_data(file(packed, name)).X.tolist() == X
    for broken in (packed[:-6], packed[:25] + b"\xff" * 8 + packed[33:], CLEAN.encode()):
        with pytest.raises(InvalidInput, match="cannot be read"):
            read_data(file(broken, name))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2:1 1:1", "index 1 comes after 2"),
        ("1 2:1 2:1", "index 2 is repeated"),
        ("1 1:nan", "NaN or infinite"),
        ("1 1:1e999", "NaN or infinite"),
        ("inf 1:1", "NaN or infinite"),
        ("1 0.5 0.7", "no colon"),
        ("1 1:", "not a number"),
        ("1 1:1.2.3", "not a number"),
        ("1 1:1+2:3", "not a number"),
        ("1 1:1e", "not a number"),
        ("1 1:1_0", "not a number"),
        ("1 1:0,5", "not a number"),
        ("1 1:12:3", "not a number"),
        ("1 -1:2", "not a whole number"),
        ("1 1.5:2", "not a whole number"),
        ("1 12345678901234567890:2", "15 digits"),
        ("1:1 2:2", "label is missing"),
        ("cat 1:1", "not a number"),
        ("1,2 1:1", "list of labels"),
    ],
)
def test_a_broken_line_is_named_with_its_cause(file, line, cause):
    with pytest.raises(InvalidInput, match=f"data: line 7: .*{cause}"):
        read_data(file(f"# note\n\n{CLEAN}{line}\n{CLEAN}"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("# only a comment\n", "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        ("1 0.5 0.7\n-1 0.1 0.2\n", "no index:value pairs"),
    ],
)
def test_a_file_that_holds_no_such_data_is_refused(file, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_data(file(content))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(InvalidInput, match=f"{path.name}: cannot be read"):
            read_data(path)


def test_fractional_labels_are_not_truncated(file):
    assert read_data(file("1.7 1:1\n1.2 1:2\n")).y.tolist() == [1.7, 1.2]


def test_a_huge_index_stays_sparse(file):
    data = read_data(file("1 1:2 1000000000000:3\n-1 1:1\n"))
    assert data.X.shape == (2, 10**12)
    assert data.X.indices.tolist() == [0, 10**12 - 1, 0]


def test_a_test_file_is_counted_like_its_training_file(file):
    zero_based, one_based = (read_data(file(f"1 {i}:1 2:1\n")).layout for i in (0, 1))
    assert read_data(file("1 1:7\n"), like=zero_based).X.tolist() == [[0, 7, 0]]
    assert read_data(file("1 1:7\n"), like=one_based).X.tolist() == [[7, 0]]
    assert read_data(file("1 3:7\n"), like=one_based).X.tolist() == [[0, 0, 7]]
    assert read_data(file("1 1:7\n"), zero_based=True).X.tolist() == [[0, 7]]
    with pytest.raises(InvalidInput, match=r"line 2: .*counts features from 0"):
        read_data(file("1 1:1\n1 0:7\n"), like=one_based)


def test_a_test_file_needs_no_labels(file):
    like = read_data(file(CLEAN)).layout
    data = read_data(file("1:2\n2:3\n"), like=like)
    assert (data.X.tolist(), data.y) == ([[2, 0, 0], [0, 3, 0]], None)
    with pytest.raises(InvalidInput, match=r"line 2: .*row of zeros"):
        read_data(file("1:2\n\n2:3\n"), like=like)


def test_a_precomputed_kernel_follows_its_serial_numbers(file):
    train = read_data(file("1 0:3 1:2 2:9 3:5\n-1 0:1 1:4 2:9 3:2\n"), precomputed=True)
    assert train.X.tolist() == [[5, 2], [2, 4]]
    test = read_data(file("1 0:? 1:7 2:9 3:8\n"), precomputed=True, like=train.layout)
    assert test.X.tolist() == [[8, 7]]
    with pytest.raises(InvalidInput, match="need 3"):
        read_data(file("1 0:1 1:7\n"), precomputed=True, like=train.layout)
    with pytest.raises(InvalidInput, match=r"line 2: .*0:serial"):
        read_data(file("1 0:1 1:2 2:9\n-1 0:3 1:4 2:9\n"), precomputed=True)


def test_a_precomputed_kernel_is_not_taken_for_features(file):
    text = "".join(f"1 0:{i} 1:1 2:1 3:1\n" for i in (1, 2, 3))
    with pytest.raises(InvalidInput, match="precomputed=True or zero_based=True"):
        read_data(file(text))
    assert read_data(file(text), zero_based=True).X.shape == (3, 4)


def test_batches_join_up(file, monkeypatch):
    monkeypatch.setattr(libsvm_data, "BATCH_CHARACTERS", 20)
    monkeypatch.setattr(libsvm_data, "DENSE_CELLS", 0)
    data = read_data(file(CLEAN * 9 + "1 40:1\n"))
    assert scipy.sparse.issparse(data.X)
    assert data.X.toarray()[:-1, :3].tolist() == X * 9


@given(arrays(float, (4, 3), elements=st.floats(allow_nan=False, allow_infinity=False)))
def test_written_rows_read_back_exactly(file, matrix):
    matrix[0, -1] = 1
    text = "".join(f"1 {row}\n" for row in libsvm_data.format_rows(matrix))
    assert np.array_equal(read_data(file(text)).X, matrix)


@given(damaged(CLEAN))
def test_a_damaged_file_is_refused_or_read_as_scikit_learn_reads_it(file, content):
    path = file(CLEAN.encode() + content)
    try:
        data = read_data(path)
    except InvalidInput:
        return
    peer_X, peer_y = load_svmlight_file(file(path.read_text("utf-8-sig")))
    assert np.array_equal(data.y, peer_y)
    assert np.array_equal(data.X, peer_X.toarray())
