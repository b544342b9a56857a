import pytest

from cablewatch.core.errors import InputError
from cablewatch_training.labels import LabelRow, read_labels

LABELS = ("sub_cycle", "permanent")
ROWS = [LabelRow("a/1.csv", "sub_cycle", "joint 7"), LabelRow("2.csv", "permanent", "8")]


def read(folder, text, encoding="utf-8"):
    (folder / "labels.csv").write_bytes(text.encode(encoding))
    return read_labels(folder, LABELS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "file,label,group\na/1.csv,sub_cycle,joint 7\n2.csv,permanent,8\n",
        "Our events\r\n\r\nGroup;File;Note;Label\r\nJoint 7;a\\1.csv;;Sub-cycle\r\n;;;\r\n"
        "8;2.csv;dug up; PERMANENT \r\n",
        'file\tlabel\tgroup\n"a/1.csv"\tsub cycle\tjoint 7\n' + "2.csv\tpermanent\t8\n" * 2,
    ],
)
def test_labels_as_people_save_them(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == ROWS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\n1.csv,permanent\n", "needs a header"),
        ("file,label,group\n", "lists no recordings"),
        ("file,label,group\n1.csv,fault,1\n", "line 2: 'fault' is not one of"),
        ("file,label,group\n1.csv,permanent,\n", "line 2: the file or its group is missing"),
        ("file,label,group\n1.csv,permanent,1\n1.csv,permanent,2\n", "listed twice"),
    ],
)
def test_a_wrong_list_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
