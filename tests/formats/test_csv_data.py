"""CSV data files, as people save them and as they get damaged."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from svmref.errors import InvalidInput
from svmref.formats import csv as csv_data
from svmref.formats import read_data
from tests.formats.damage import damaged

HEADER = "width,height,mass,label\n"
BODY = "1.5,-2,1200.5,grey cat\n0.25,3,980,dog\n2,0.5,1500.25,grey cat\n-1,4,87,dog\n"
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
X = [[1.5, -2, 1200.5], [0.25, 3, 980], [2, 0.5, 1500.25], [-1, 4, 87]]
Y = ["grey cat", "dog", "grey cat", "dog"]
FRAME = pd.read_csv(io.StringIO(CLEAN))

SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "byte-order mark": "\ufeff" + BODY,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace("grey cat", '"grey cat"').replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "row names": FRAME.to_csv(),
    "label first": FRAME[["label", "width", "height", "mass"]].to_csv(index=False),
    "coordinates": "X,Y,Z,kind\n" + BODY,
    "a feature named y": "y,height,mass,label\n" + BODY,
    "decimal commas": EUROPEAN,
    "decimal commas, no header": EUROPEAN.partition("\n")[2],
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "thousands points": EUROPEAN.replace("1200,5", "1.200,5"),
    "minus sign": CLEAN.replace("-", "−"),
    "title": "Pets of 2024\n\n" + CLEAN,
    "padded title": "Pets,,,\nRows:,4,,\n" + CLEAN,
    "title, no header": "Pets\n" + BODY,
    "title with a quote": 'The "Pets" of 2024\n' + CLEAN,
    "title with a comma": "Pets, by weight\n" + EUROPEAN,
    "comments": "# from a survey\n" + CLEAN + "# the end\n",
    "separator line": "sep=;\n" + EUROPEAN,
    "numbered names": "0,1,2,label\n" + BODY,
    "title as wide as the table": "Pets, cats, dogs, mice\n\n" + CLEAN,
    "export details": "Exported,2024-01-02,by me\n" + CLEAN,
    "spacer columns": CLEAN.replace(",", ",,"),
    "sodium": "RI,Na,Mg,Type\n" + BODY,
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_every_way_of_saving_gives_the_same_data(file, text):
    data = read_data(file(text))
    assert data.X.tolist() == X
    assert data.y.tolist() == Y


def test_what_is_left_out_is_noted(file):
    notes = read_data(file("Pets\n" + FRAME.to_csv())).notes
    assert notes == ("skipped line 1 above the table", "ignored column 1")


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2,dog", "has 3"),
        ("4,3,2,1,dog", "has 5"),
        ("1,,3,dog", "empty"),
        ("n/a,n/a,n/a,dog", "missing values"),
        ("1,nan,3,dog", "NaN or infinite"),
        ("1,1e999,3,dog", "NaN or infinite"),
        ("#DIV/0!,2,3,dog", "not a number"),
        ("1,2024_01,3,dog", "not a number"),
        ('1,"2,3,dog', "quote"),
        ("1,2,3,", "empty"),
        ("1,2,3,NA", "missing"),
        ("1,2,3,#VALUE!", "spreadsheet"),
        ("1,2,3,Err:502", "spreadsheet"),
        ("#NAME?,2", "has 2"),
    ],
)
def test_a_broken_row_is_named_even_where_a_title_could_be(file, header, first, row, cause):
    above = header + ("" if first else BODY)
    line = above.count("\n") + 1
    with pytest.raises(InvalidInput, match=rf"line {line}\b.*{cause}"):
        read_data(file(f"{above}{row}\n{BODY}"))


@pytest.mark.parametrize(
    ("text", "message", "choice", "first_row"),
    [
        ("1,234;2;a\n5;6;b\n", "decimal=", {"decimal": ","}, [1.234, 2]),
        ("1,234;2;a\n5;6;b\n", "decimal=", {"decimal": "."}, [1234, 2]),
        ("1.234;2;a\n5;6;b\n", "decimal=", {"decimal": ","}, [1234, 2]),
        ("1.234;2,5;a\n5;6;b\n", "decimal=", {"decimal": ","}, [1234, 2.5]),
        ("0,1,2\n5,6,1\n7,8,0\n", "header=False", {"header": True}, [5, 6]),
        ("0,1,2\n5,6,1\n7,8,0\n", "header=False", {"header": False}, [0, 1]),
        ("400,410,kind\n5,6,a\n7,8,a\n", "header=False", {"header": True}, [5, 6]),
        ("410,400,kind\n5,6,a\n7,8,a\n", "header=False", {"header": True}, [5, 6]),
        ("7,9,8,kind\n5,6,1,0\n7,8,2,0\n", "header=False", {"header": True}, [5, 6, 1]),
        ("2020,2019,2018\n1,2,1\n5,1,0\n3,3,1\n", "header=False", {"header": True}, [1, 2]),
        ("4,5;2,5;kind\n5;6;a\n7;8;a\n", "header=False", {"header": True}, [5, 6]),
        ("1,0\n2,1\n3,#REF!\n4,#REF!\n", "line 3.*spreadsheet", {"exact_labels": True}, [1]),
        ("t,a,y\n12:30,5,1\n12:31,7,0\n", r"ignore=\[1\]", {"ignore": [1]}, [5]),
        ("1,a\n2,b\n3,Total\n", "line 3.*totals", {"exact_labels": True}, [1]),
        ("Label,a,b\n1,5,6\n0,7,8\n", "label='Label'", {"label": "LABEL"}, [5, 6]),
        ("Label,a,b\n1,5,6\n0,7,8\n", "label=3", {"label": "3"}, [1, 5]),
        ("label,a,y\n1,5,6\n0,7,8\n", "label='label'", {"label": 1}, [5, 6]),
        ("1 5 6\n0 7 8\n", "label=1", {"label": 1}, [5, 6]),
        ("1 5 6\n0 7 8\n", "label=-1", {"label": -1}, [1, 5]),
        ("id,a,y\nr1,5,1\nr2,7,0\n", r"ignore=\[1\]", {"ignore": ["id"]}, [5]),
        ("1,AA\n2,Aa\n", "line 2.*line 1.*exact_labels=True", {"exact_labels": True}, [1]),
        ("1,0\n2,1\n3,l\n", "line 3.*exact_labels=True", {"exact_labels": True}, [1]),
    ],
)
def test_an_ambiguous_file_is_refused_until_the_named_option_settles_it(
    file, text, message, choice, first_row
):
    with pytest.raises(InvalidInput, match=message):
        read_data(file(text))
    assert read_data(file(text), **choice).X[0].tolist() == first_row


@pytest.mark.parametrize(
    "name", ["y", "Y", "Outcome", "class_label", "ClassID", "y.true", "Label (0/1)", "response"]
)
@pytest.mark.parametrize("position", [0, 1])
def test_a_column_named_like_a_target_is_never_taken_for_a_feature(file, name, position):
    frame = pd.DataFrame({"x1": [5, 7, 9], "x2": [6, 8, 6]})
    frame.insert(position, name, [1, 0, 1])
    path = file(frame.to_csv(index=False), "named.csv")
    trained = [read_data(file(text)).layout for text in ("1,2,1\n", "1 1:1 2:2\n")]
    for choices in [{}, *({"like": layout} for layout in trained)]:
        with pytest.raises(InvalidInput, match="is named like one; pass label="):
            read_data(path, **choices)
        data = read_data(path, label=name, **choices)
        assert (data.X.tolist(), data.y.tolist()) == ([[5, 6], [7, 8], [9, 6]], [1, 0, 1])


def test_a_name_that_a_feature_may_have_never_chooses_the_target_by_itself(file):
    with pytest.raises(InvalidInput, match=r"label='diagnosis' or ignore=2"):
        read_data(file("age,diagnosis,readmitted\n50,flu,0\n60,cold,1\n"))
    assert read_data(file("dose,response,group\n1,2,a\n3,4,b\n")).y.tolist() == ["a", "b"]
    for header in "a,b,output", "y,a,b":
        assert read_data(file(f"{header}\n0,2,0\n1,4,1\n"), target="optional").X.shape == (2, 3)


@pytest.mark.parametrize("header", ["x,y,z", "class_size,year,price", "y,a,class", "output,a,y"])
def test_the_last_column_is_the_target_if_no_other_name_is_more_likely(file, header):
    assert read_data(file(f"{header}\n1,2,3\n4,5,6\n")).y.tolist() == [3, 6]


@pytest.mark.parametrize(
    ("text", "choices", "cause"),
    [
        (HEADER, {}, "no rows"),
        (HEADER + "cm,cm,g,\n" + BODY, {}, "line 2.*units"),
        (CLEAN + CLEAN, {}, "line 6"),
        ("a,b,label\n" + BODY, {}, "header has 3 names"),
        ("1\n2\n", {}, "no feature column"),
        ("1.5;2,5;a\n", {}, "decimal mark"),
        (CLEAN, {"label": "kind"}, "no column is named 'kind'.*'width'"),
        (CLEAN, {"label": 0}, "count from 1 to 4"),
        (CLEAN, {"target": "number"}, "line 2, column 'label'.*not a number"),
        ("ab,AB,y\n1,2,3\n", {"label": "Ab"}, "both match"),
    ],
)
def test_other_faults_are_named(file, text, choices, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_data(file(text), **choices)


def test_a_label_has_one_value_however_it_is_encoded(file):
    assert read_data(file("1,caf\u00e9\n2, cafe\u0301 \n")).y.tolist() == ["café", "café"]
    assert read_data(file("1,+1\n2,1.0\n3,-1\n")).y.tolist() == [1, 1, -1]


@pytest.mark.parametrize("delimiter", [",", " "])
def test_numpy_marks_its_header_as_a_comment(file, delimiter):
    text = io.StringIO()
    np.savetxt(text, X, delimiter=delimiter, header=delimiter.join("abc"))
    assert read_data(file(text.getvalue()), label="a").y.tolist() == [row[0] for row in X]


def test_an_optional_target_is_a_text_column_or_a_named_one(file):
    for text, width in [(BODY, 3), ("a,class\n1,2\n", 1), ("x,y\n1,2\n", 2), ("1\n2\n", 1)]:
        assert read_data(file(text), target="optional").X.shape[1] == width


@pytest.mark.parametrize(
    ("frame", "header", "has_target"),
    [
        (FRAME, True, True),
        (FRAME, False, True),
        (FRAME.drop(columns="label"), True, False),
        (FRAME.drop(columns="label"), False, False),
        (FRAME.assign(label="?"), True, False),
        (FRAME.assign(label=""), True, False),
        (FRAME.iloc[:, ::-1].rename(columns=str.upper), True, True),
        (FRAME.assign(note="unseen"), True, True),
    ],
)
def test_a_test_file_is_matched_to_its_training_file(file, frame, header, has_target):
    like = read_data(file(CLEAN)).layout
    data = read_data(file(frame.to_csv(index=False, header=header)), like=like)
    assert data.X.tolist() == X
    assert data.y.tolist() == Y if has_target else data.y is None


def test_a_test_file_keeps_the_target_where_the_training_file_had_it(file):
    like = read_data(file("1,5,6\n0,7,8\n"), label=1).layout
    assert read_data(file("0,3,4\n"), like=like).X.tolist() == [[3, 4]]


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("3,4\n", {}),
        ("41,3,4,1\n", {}),
        ("41,3,4\n", {"ignore": [1]}),
        ("3,4,1\n", {"label": 3}),
        ("r41,3,4\n", {}),
        ("3,4,cat\n", {}),
    ],
)
def test_a_column_that_training_ignored_is_never_a_feature(file, text, choices):
    like = read_data(file("1,5,6,1\n2,7,8,0\n"), ignore=[1]).layout
    assert read_data(file(text), like=like, **choices).X.tolist() == [[3, 4]]
    with pytest.raises(InvalidInput, match=r"ignore=\[1\] or label=3"):
        read_data(file("41,3,4\n"), like=like)


def test_an_ignored_last_column_is_not_taken_for_a_feature_after_a_first_target(file):
    like = read_data(file("1,5,6,41\n0,7,8,42\n"), label=1, ignore=[4]).layout
    with pytest.raises(InvalidInput, match=r"ignore=\[3\] or label=1"):
        read_data(file("3,4,43\n"), like=like)


@pytest.mark.parametrize(
    ("training", "text", "cause"),
    [
        (CLEAN, "width,mass,label\n1,2,dog\n", "'height' is missing"),
        (CLEAN, "1,2\n", "3 features.* 2 columns"),
        (BODY, "width,mass,label\n1,2,1\n", "3 features.* 2 columns"),
    ],
)
def test_a_test_file_that_lacks_a_feature_is_refused(file, training, text, cause):
    like = read_data(file(training)).layout
    with pytest.raises(InvalidInput, match=cause):
        read_data(file(text), like=like)


@pytest.mark.parametrize("name", ["clean", "no header", "tabs", "row names", "label first"])
def test_a_plain_table_is_parsed_by_numpy_alone(file, monkeypatch, name):
    monkeypatch.delattr(csv_data, "_read_any")
    for text in (SAME[name], SAME[name].replace("dog", '"dog"')):
        assert read_data(file(text)).y.tolist() == Y


ARFF = """% Pets
@RELATION pets

@attribute width numeric
@attribute 'body height' real
@attribute mass integer
@attribute class {'grey cat',dog}

@data
% from a survey
""" + BODY.replace("grey cat", "'grey cat'")


def test_arff_columns_are_chosen_like_those_of_a_csv_file(file):
    data = read_data(file(ARFF))
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)
    data = read_data(file(ARFF), label="mass", ignore=["class"])
    assert data.layout.feature_names == ["width", "body height"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.25,3", "?,3", "line 12, column 'width'.*NaN"),
        ("87,dog", "87,?", "line 14.*missing"),
        ("87,dog", "87,dog,{5}", "line 14.*more values"),
        ("87,dog", "87", "cannot read"),
        ("87,dog", "87,mouse", "mouse"),
        ("mass integer", "mass string", "String"),
        ("1.5,-2,1200.5,'grey cat'", "{0 1.5, 3 dog}", "sparse"),
    ],
)
def test_a_faulty_arff_file_is_refused_with_its_cause(file, old, new, cause):
    with pytest.raises(InvalidInput, match=cause):
        read_data(file(ARFF.replace(old, new)))


@pytest.mark.parametrize("quote", "'\"")
def test_an_arff_file_may_first_need_quotes_in_a_later_row(file, quote):
    head = "@relation r\n@attribute x real\n@attribute class {yes,'no way'}\n@data\n"
    data = read_data(file(f"{head}0,yes\n1,{quote}no way{quote}\n"))
    assert data.y.tolist() == ["yes", "no way"]


def test_a_first_row_in_order_is_data_if_it_is_like_the_rest_in_any_column(file):
    assert read_data(file("2020,2019,1\n1,2,1\n5,1,0\n3,3,1\n")).y.tolist() == [1, 1, 0, 1]


def test_batches_join_up(file, monkeypatch):
    monkeypatch.setattr(csv_data, "BATCH_CELLS", 10)
    data = read_data(file(EUROPEAN + EUROPEAN.partition("\n")[2] * 29))
    assert (data.X.tolist(), data.y.tolist()) == (X * 30, Y * 30)


@given(
    arrays(float, (4, 3), elements=st.floats(allow_nan=False, allow_infinity=False)),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.booleans(),
)
def test_what_pandas_writes_reads_back_exactly(file, matrix, separator, decimal, header):
    matrix[-1, -1] = 0.5
    frame = pd.DataFrame(matrix, columns=["a", "b", "c"])
    data = read_data(file(frame.to_csv(sep=separator, decimal=decimal, header=header, index=False)))
    assert np.array_equal(np.column_stack([data.X, data.y]), matrix)


@given(damaged(HEADER + BODY * 3))
def test_a_damaged_file_is_refused_or_read_as_pandas_reads_it(file, content):
    path = file(content)
    try:
        data = read_data(path)
    except InvalidInput:
        return
    top = len(data.notes) - ("ignored" in data.layout.roles)
    lines = [line for line in content.decode().splitlines(keepends=True) if line.strip(", \r\n")]
    peer = pd.read_csv(
        io.StringIO(
            "".join(line for line in lines[top:] if line[0] != "#" or line.count(",") == 3)
        ),
        header=0 if data.layout.names else None,
        usecols=[j for j, role in enumerate(data.layout.roles) if role == "feature"],
        index_col=False,
        dtype=str,
    )
    assert np.array_equal(data.X, peer.to_numpy(dtype=float))
