import unicodedata

import pytest

from fewatoms import InputError
from fewatoms.data import read_labelled, read_path

FILES = ["one/a.jpg", "one/b c.jpg", "two/é.jpg"]
LABELS = ["007", "NA", "cèpe noir"]
CLEAN = "path,label\n" + "".join(f"{f},{label}\n" for f, label in zip(FILES, LABELS, strict=True))


@pytest.fixture
def table(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def save(text, encoding="utf-8"):
        (tmp_path / "labels.CSV").write_bytes(text.encode(encoding))
        return tmp_path / "labels.CSV"

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" noir", "\xa0noir"),
        CLEAN.replace("path,label", "File Name,CLASS"),
        "Images,Labels\n" + CLEAN,
        "Photos of May,\n\n" + CLEAN,
        "Images\n" + CLEAN,
        CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", " , ").replace("\n", "\xa0\n "),
        "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_a_table_as_spreadsheets_save_it(table, tmp_path, text, delimiter, encoding):
    dataset = read_labelled(table(text.replace(",", delimiter), encoding), usual_part="train")
    assert dataset.samples.tolist() == [tmp_path / name for name in FILES]
    assert (dataset.labels.tolist(), dataset.short_names().tolist()) == (LABELS, FILES)


def test_groups_and_splits_in_any_order(table):
    text = "Split;Notes;Label;Group;File\nTrain;x,y,z;a;01;one/a.jpg\nTest;;b;1;../b.jpg\n"
    whole = read_labelled(table(text), usual_part="all")
    assert (whole.groups.tolist(), whole.parts.tolist()) == (["01", "1"], ["train", "test"])
    assert whole.short_names().tolist() == ["one/a.jpg", "b.jpg"]


def test_the_only_other_column_is_the_label_and_a_note_may_have_lines(table):
    for text in ("Pilz,image_path\nx,a.jpg\nx,b.jpg\n", 'path,label,note\na,x,"1\n2"\nb,x,\n'):
        assert read_labelled(table(text), usual_part="all").labels.tolist() == ["x", "x"]


def test_predicting_needs_paths_only(table):
    assert len(read_path(table("file,width,height\none/a.jpg,1,2\n"))) == 1
    assert len(read_path(table("file\none/a.jpg\n"))) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("one/a.jpg,a\n", "no header"),
        ("path,label\n", "no row"),
        ("id,path\n1,a.jpg\n2,b.jpg\n", "has no labels"),
        ('path,label,notes\na.jpg,a,"blurry\nb.jpg,b,\n', "line 2: .* quote"),
        ("path,class,species\none/a.jpg,a,b\n", "'class', 'species'"),
        (CLEAN + "a.jpg,red, large\n", "line 5: there are more cells"),
        (CLEAN + ",a\n", "line 5: there is no file name"),
        (CLEAN + "z.jpg,\n", "no class, such as .*z.jpg"),
        (CLEAN.replace("007", '"007'), "line 2: .* quote"),
        ("path,label,split\na.jpg,a,train\nb.jpg,b,\n", "line 3: the split is empty"),
    ],
)
def test_an_ambiguous_table_is_explained(table, text, message):
    with pytest.raises(InputError, match=message):
        read_labelled(table(text), usual_part="train")


def test_an_unmarked_code_page_is_not_guessed(table):
    with pytest.raises(InputError, match=r"line 4: .*CSV UTF-8"):
        read_labelled(table(CLEAN, "cp1252"), usual_part="train")
