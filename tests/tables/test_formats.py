import bz2
import gzip
import lzma
import zipfile
from datetime import date, datetime
from decimal import Decimal
from io import BytesIO, StringIO

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from featlib.errors import FeatlibError
from featlib.tables.datasets import load_dataset
from featlib.tables.kinds import infer_kind
from featlib.tables.reader import read_table

TIPS = load_dataset("tips").astype(dict.fromkeys(["sex", "smoker", "day", "time"], "str"))
TIPS = TIPS.rename(columns={"tip": "tip €"})
CSV = TIPS.to_csv(index=False)


def saved(write, *arguments, **options):
    file = BytesIO()
    write(*arguments, file, **options)
    return file.getvalue()


def zipped(**members):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def xls(table):
    book = xlwt.Workbook()
    sheet = book.add_sheet("tips")
    for row, cells in enumerate([list(table), *table.to_numpy().tolist()]):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    return saved(book.save)


def xlsx(merge=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    return saved(book.save)


FILES = {
    "clean": lambda: CSV,
    "pasted": lambda: TIPS.to_csv(index=False, sep="\t", lineterminator="\r\n").strip(),
    "continental": lambda: TIPS.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "quoted decimal commas": lambda: TIPS.to_csv(index=False, decimal=","),
    "bars": lambda: TIPS.to_csv(index=False, sep="|", lineterminator="\r"),
    "dollars": lambda: TIPS.to_csv(index=False, float_format="$%.2f "),
    "utf-16": lambda: CSV.encode("utf-16"),
    "utf-8 with a mark": lambda: CSV.encode("utf-8-sig"),
    "gzip": lambda: gzip.compress(CSV.encode()),
    "bzip2": lambda: bz2.compress(CSV.encode()),
    "xz": lambda: lzma.compress(CSV.encode()),
    "zip": lambda: zipped(tips=CSV),
    "xlsx": lambda: saved(TIPS.to_excel, index=False, startrow=2, startcol=1, engine="openpyxl"),
    "xls": lambda: xls(TIPS),
    "ods": lambda: saved(TIPS.to_excel, index=False, engine="odf"),
    "parquet": lambda: saved(TIPS.to_parquet),
}


@pytest.mark.parametrize("way", FILES)
def test_tips_reads_the_same_however_it_was_saved(read, way):
    reading = read(FILES[way]())
    expected = TIPS.astype(dict.fromkeys(["sex", "smoker", "day", "time"], "category"))
    pd.testing.assert_frame_equal(reading.table, expected, check_exact=True)
    assert not reading.warnings
    assert not reading.ambiguities


@pytest.mark.parametrize("way", ["gzip", "bzip2", "xz", "zip", "xlsx", "xls", "ods", "parquet"])
def test_truncated_file(read, way):
    content = FILES[way]()
    with pytest.raises(FeatlibError, match="truncated"):
        read(content[: len(content) // 2])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    text = "city,n\n" + "Lyon,1\n" * 40_000 + "Málaga,2\n"
    assert read(text.encode(encoding)).table["city"].iloc[-1] == "Málaga"


def test_other_encodings_can_be_named(read):
    assert read("a,b\nМосква,1\n".encode("cp1251"), encoding="cp1251").table["a"][0] == "Москва"


def test_paths_and_files_that_were_read_before(tmp_path):
    path = tmp_path / "misnamed.xlsx"
    path.write_bytes(CSV.encode())
    with path.open("rb") as file:
        assert {read_table(source).shape for source in (path, str(path), file, file)} == {(244, 7)}


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        ("no/such/file.csv", {}, "Cannot open"),
        (".", {}, "Cannot open"),
        (StringIO(CSV), {}, "binary mode"),
        (b"", {}, "empty"),
        (bytes(range(256)) * 9, {}, "binary"),
        (b'[{"a": 1}]', {}, "JSON"),
        (b"<!DOCTYPE html><html>", {}, "web page"),
        (zipped(a="1", b="2"), {}, "zip archive of 'a' and 'b'"),
        (zipped(**{"word/document.xml": "", "a": ""}), {}, "a Word document"),
        (b"%PDF-1.7\n\xe2\xe3\0\x01", {}, "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0", {}, "a picture"),
        (gzip.compress(b"RDX3\nX\n\0\0"), {}, "saved by R"),
        (xlsx(), {}, "empty"),
        (xlsx(a=[["x"], [1]]), {"sheet": "b"}, "no sheet 'b'"),
        (b"a\n\xe9\n", {"encoding": "utf-8"}, "Line 2 is not utf-8"),
        (b"a\n1\n", {"encoding": "klingon"}, "no text encoding"),
        (b"a\n1\n", {"sep": ";"}, "no option 'sep'"),
        (b"a\n1\n", {"separator": ";;"}, "one character"),
        (b"a\n1\n", {"header": 9}, "line 9"),
        (b"a\n1\n", {"like": {"a": "float"}}, "no kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(source, options, cause):
    with pytest.raises(FeatlibError, match=cause):
        read_table(BytesIO(source) if isinstance(source, bytes) else source, **options)


def test_a_url_is_only_a_path(tmp_path):
    (tmp_path / "tips.csv").write_bytes(CSV.encode())
    with pytest.raises(FeatlibError, match="Cannot open"):
        read_table((tmp_path / "tips.csv").as_uri())


def test_sheets(read):
    book = xlsx(first=[["a"], [1]], second=[["b"], [2]])
    reading = read(book)
    assert (reading.sheets, reading.options.sheet) == (("Sheet", "first", "second"), "first")
    assert read(book, sheet="second").table["b"][0] == read(book, sheet=2).table["b"][0] == 2


def test_stored_numbers_are_never_read_as_text(read):
    rows = [
        ["region", "x", "y", "zip", "sold", "open"],
        ["North", 1.234, 1.234, "02116", date(2024, 4, 3), True],
        [None, "2,5", 5.678, 10001, datetime(2024, 4, 4, 9, 30), False],
        ["South", "#DIV/0!", 9.012, 10001, None, True],
    ]
    reading = read(xlsx(merge="A2:A3", data=rows))
    table = reading.table
    np.testing.assert_array_equal(
        table[["x", "y"]].T, [[1.234, 2.5, np.nan], [1.234, 5.678, 9.012]]
    )
    assert table["region"].tolist() == ["North", "North", "South"]
    assert table["zip"].tolist() == ["02116", "10001", "10001"]
    assert table["sold"][1] == pd.Timestamp("2024-04-04 09:30")
    assert table["open"].tolist() == ["True", "False", "True"]
    assert reading.conversions[1].examples == ("#DIV/0!",)
    assert not reading.ambiguities


def test_parquet_types(read):
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(["s", "l"], ["s", "m", "l"], ordered=True),
            "stars": pd.Categorical([2, 10], ordered=True),
            "zone": pd.Categorical(["1", "2"]),
            "count": pd.array([1, None], "Int8"),
            "price": [Decimal("0.10"), Decimal("1.23")],
            "open": [True, False],
            "sold": pd.to_datetime(["2024-01-31 09:00", None]).tz_localize("Europe/Paris"),
            "tags": [[1], [2]],
        },
        index=[7, 3],
    )
    reading = read(saved(frame.to_parquet))
    table = reading.table
    assert list(table) == list(frame)[:-1]
    assert table["size"].dtype == frame["size"].dtype
    assert table["stars"].cat.categories.tolist() == ["2", "10"]
    assert table["zone"].dtype == "category"
    assert table.iloc[0].tolist() == [
        "s",
        "2",
        "1",
        1,
        0.1,
        "True",
        pd.Timestamp("2024-01-31 9:00"),
    ]
    assert "'tags'" in reading.remarks[0]


@pytest.mark.parametrize("way", ["clean", "gzip", "zip", "xlsx", "xls", "ods", "parquet"])
@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({"rows": 243}, "244 rows"),
        ({"table_cells": 1700}, "1,700 cells"),
        ({"file_bytes": 3000}, "MB"),
    ],
)
def test_limits(read, set_limits, way, limit, message):
    set_limits(**limit)
    with pytest.raises(FeatlibError, match=message):
        read(FILES[way]())


def test_a_table_at_the_limits_is_read(read, set_limits):
    set_limits(rows=244, table_cells=244 * 7, file_bytes=len(CSV.encode()))
    assert read(CSV).table.shape == (244, 7)


def test_a_far_cell_is_refused_before_the_sheet_is_loaded(read, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    with pytest.raises(FeatlibError, match="1,048,576 rows and 16,384 columns"):
        read(saved(book.save))


def test_repeated_parquet_strings_count_at_their_full_size(read, set_limits):
    set_limits(file_bytes=100_000)
    with pytest.raises(FeatlibError, match="unpacked"):
        read(saved(pq.write_table, pa.table({"text": ["x" * 1000] * 1000})))


@pytest.mark.parametrize(
    ("name", "shape", "numbers", "unusable"),
    [
        ("Advertising.csv", (200, 5), 4, ["column_1"]),
        ("Auto.csv", (397, 9), 8, ["name"]),
        ("Credit.csv", (400, 12), 7, ["column_1"]),
        ("AmesHousing.csv", (2930, 82), 36, ["Order", "PID"]),
        ("winequality-red.csv", (1599, 12), 12, []),
        ("student-mat.csv", (395, 33), 16, []),
        ("SeoulBikeData.csv", (8760, 14), 10, []),
        ("housing.csv", (20640, 10), 9, []),
        ("Concrete_Data.xls", (1030, 9), 9, []),
        ("worldbank_gdp.csv", (264, 62), 58, ["Country Name", "Country Code"]),
        (
            "world-data-2023.csv",
            (195, 35),
            29,
            ["Country", "Abbreviation", "Capital/Major City", "Currency-Code", "Largest city"],
        ),
    ],
)
@pytest.mark.filterwarnings("error")
def test_published_files(reference_data, name, shape, numbers, unusable):
    table = read_table(reference_data / "tables" / name)
    kinds = table.apply(infer_kind)
    assert table.shape == shape
    assert (kinds == "number").sum() == numbers
    assert kinds.index[kinds.isin(["identifier", "text"])].tolist() == unusable


def test_a_cover_sheet_is_passed_over(read):
    reading = read(xlsx(cover=[["Sales report"], ["January"]], data=[["a", "b"], [1, 2]]))
    assert reading.options.sheet == "data"
    assert "one of 3 sheets" in reading.summary


def test_repeated_ods_rows_count_before_the_sheet_is_loaded(read, monkeypatch):
    row = (
        '<table:table-row table:number-rows-repeated="1000000">'
        '<table:table-cell table:number-columns-repeated="1000" office:value-type="float"/>'
        "</table:table-row>"
    )
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    with pytest.raises(FeatlibError, match="1,000,000 rows and 1,000 columns"):
        read(zipped(**{"content.xml": f"<table:table>{row}</table:table>"}))


def test_percentages_are_the_same_in_text_and_in_a_workbook(read):
    shares = [step / 1000 for step in range(1000)]
    text = "share\n" + "".join(f"{share:.1%}\n" for share in shares)
    book = xlsx(data=[["share"], *([share] for share in shares)])
    assert read(text).table["share"].tolist() == read(book).table["share"].tolist() == shares


def test_far_flung_xls_cells_are_refused_before_they_are_loaded(read, set_limits, monkeypatch):
    def workbook(sheets):
        book, file = xlwt.Workbook(), BytesIO()
        for number in range(sheets):
            sheet = book.add_sheet(str(number))
            for row, column in [(0, 0), (0, 98), (0, 99), (999, 98), (999, 99)]:
                sheet.write(row, column, 1 if row else f"x{column}")
        book.save(file)
        return file.getvalue()

    set_limits(table_cells=250_000)
    assert read(workbook(2)).table["x99"].tolist() == [1]
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    with pytest.raises(FeatlibError, match="1,000 rows and 100 columns, beside 200,000 cells"):
        read(workbook(3))


@pytest.mark.parametrize(
    ("word", "encoding"), [("цена", "cp1251"), ("πόλη", "cp1253"), ("价格", "gb18030")]
)
def test_another_script_is_not_garbled_in_silence(read, word, encoding):
    content = f"{word},y\n1,2\n3,5\n".encode(encoding)
    assert "give the text encoding (line 1)" in read(content).warnings[0]
    named = read(content, encoding=encoding)
    assert (named.table.columns[0], named.warnings) == (word, [])
    assert read("Größe,créée\n1,2\n3,5\n".encode("cp1252")).warnings == []


def test_parquet_keeps_periods_and_a_named_index(read):
    months = pd.period_range("2024-01", periods=3, freq="M", name="month")
    table = read(saved(pd.DataFrame({"x": [1, 2, 3], "p": months}, months).to_parquet)).table
    assert list(table) == ["month", "x", "p"]
    assert table["month"].tolist() == table["p"].tolist() == months.to_timestamp().tolist()
    years = pd.DataFrame({"x": [1, 2]}, pd.RangeIndex(2020, 2022, name="year"))
    assert read(saved(years.to_parquet)).table.to_dict("list") == {
        "year": [2020, 2021],
        "x": [1, 2],
    }


def test_serial_dates_follow_the_1904_system(read):
    book = openpyxl.Workbook()
    book.epoch = datetime(1904, 1, 1)
    book.active.append(["order date", "sold"])
    book.active.append([43860, date(2024, 1, 31)])
    old = xlwt.Workbook()
    old.dates_1904 = True
    sheet = old.add_sheet("a")
    sheet.write(0, 0, "order date")
    sheet.write(1, 0, 43860)
    for file in (book, old):
        assert set(read(saved(file.save)).table.iloc[0]) == {pd.Timestamp("2024-01-31")}


@pytest.fixture(params=["sav", "zsav", "dta"])
def survey(request, tmp_path):
    frame = pd.DataFrame(
        {
            "answer": [1, 3, 2, 9, 1],
            "town": [2, 1, 1, 2, 2],
            "age": [21, 35.5, 89, 40, 52],
            "day": [date(2024, 1, day) for day in range(1, 6)],
            "note": ["a", "é", "", "a", "b"],
        }
    )
    labels = {
        "answer": {1: "Disagree", 2: "Neutral", 3: "Agree", 9: "Refused"},
        "town": {1: "Oslo", 2: "Lyon"},
        "age": {89: "89 or older"},
    }
    path = tmp_path / "survey"
    if request.param == "dta":
        frame["answer"] = [1, 3, 2, "a", 1]
        options = {"missing_user_values": {"answer": ["a"]}}
        pyreadstat.write_dta(frame, path, variable_value_labels=labels, **options)
    else:
        options = {"missing_ranges": {"answer": [9]}, "compress": request.param == "zsav"}
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, **options)
    return path.read_bytes()


def test_spss_and_stata_bring_labels_and_missing_codes(read, survey):
    reading = read(survey)
    table = reading.table
    assert table["answer"].dtype == pd.CategoricalDtype(["Disagree", "Neutral", "Agree"], True)
    assert table["answer"].isna().tolist() == [False, False, False, True, False]
    assert table.iloc[1].tolist() == ["Agree", "Oslo", 35.5, pd.Timestamp("2024-01-02"), "é"]
    assert "'age'" in reading.remarks[-1]
    with pytest.raises(FeatlibError, match="truncated"):
        read(survey[:-150])


@pytest.mark.parametrize("limit", [{"rows": 4}, {"table_cells": 24}])
def test_spss_and_stata_obey_the_limits(read, set_limits, survey, limit):
    set_limits(**limit)
    with pytest.raises(FeatlibError, match="limit"):
        read(survey)


def repeating(kind, text, times):
    if kind == "ods":
        row = (
            f'<table:table-row table:number-rows-repeated="{times}"><table:table-cell '
            f'office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        )
        return zipped(**{"content.xml": f"<table:table>{row}</table:table-row></table:table>"})
    if kind == "xls":
        return xls(pd.DataFrame({"x": ["é" * 9000, "価" * 9000, *[text] * times]}))
    file = BytesIO()
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet().write_column(0, 0, ["x", *[text] * times])
    return file.getvalue()


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_a_repeated_text_counts_at_its_full_size(read, set_limits, monkeypatch, kind):
    set_limits(file_bytes=500_000)
    if kind != "ods":
        assert len(read(repeating(kind, "a" * 1000, 450)).table) >= 450
    monkeypatch.delattr("python_calamine.CalamineWorkbook")
    with pytest.raises(FeatlibError, match="text of the workbook's cells is larger"):
        read(repeating(kind, "a" * 1000, 550))


def test_a_repeated_stata_text_counts_before_it_is_loaded(read, set_limits):
    frame = pd.DataFrame({"x": ["a" * 10_000] * 600})
    file = saved(frame.to_stata, version=118, convert_strl=["x"])
    assert len(read(file).table) == 600
    set_limits(file_bytes=500_000)
    with pytest.raises(FeatlibError, match="unpacked"):
        read(file)


def test_parquet_brings_back_what_the_reader_knew(read):
    table = read("a;b;c\n2,5 kg;2024-01-31 09:00+02:00;x\n").table
    assert read(saved(table.to_parquet), sheet="a", header=3).table.attrs == table.attrs
