import pytest

from lgrl.envs.sentence_table import MAX_TABLE_BYTES, read_sentence_table
from lgrl.errors import UserError

EXPECTED = [("cone, then box", 'The "cone" first; then the box, please'), ("toy", "déjà vu")]
QUOTED = '"The ""cone"" first; then the box, please"'


def read_table(tmp_path, content):
    (path := tmp_path / "table.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sentence_table(path)


@pytest.mark.parametrize(
    "content",
    [
        f"goal\ttext\ncone, then box\t{EXPECTED[0][1]}\ntoy\tdéjà vu",
        f"goal\ttext\rcone, then box\t{QUOTED}\rtoy\tdéjà vu\r",
        f'\ufeffGoal,Text\r\n"cone, then box",{QUOTED}\r\n\r\n,\r\ntoy,"déjà\nvu"\r\n',
        f'"goal", "text"\n"cone, then box", {QUOTED}\n toy , déjà vu ',
        f"sep=;\nMy sentences;;;\n;;;\nSentence;notes;GOAL;\n{QUOTED};;cone, then box;\ndéjà vu;x;toy;\n",
    ],
)
def test_tables_as_spreadsheets_save_them_give_the_same_rows(content, tmp_path):
    assert read_table(tmp_path, content) == EXPECTED


def test_a_quote_in_plain_tsv_is_text(tmp_path):
    rows = read_table(tmp_path, 'goal\ttext\ntoy\t"Go" I said\ntree\t"open quote\ntoy\tlast\n')
    assert [row.text for row in rows] == ['"Go" I said', '"open quote', "last"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("toy\tget it\n", "needs a header row"),
        ("goal,text\n", "no rows"),
        ("goal,text\ntoy,get it, please\n", "line 2 has more cells"),
        ("goal,text\ntoy,a\ntoy,\n", "line 3 has no text"),
        ('goal,text\ntoy,"get it\ntree,b\n', "line 2: its quotes"),
        ("goal,text\ntoy," + "a" * 1001, "1,000 characters"),
        ("goal,text\ntoy,déjà".encode("cp1252"), "not UTF-8"),
        (b" " * (MAX_TABLE_BYTES + 1), "over 4 MB"),
    ],
    ids=range(8),
)
def test_an_ambiguous_or_faulty_table_is_refused(content, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read_table(tmp_path, content)
