"""Projects on disk, in a project file, and in a host's memory."""

import json
import subprocess
import sys
import time
import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest

import featlib as fl
from featlib.projects import archive
from featlib.projects.bench import NewFile
from featlib.projects.folder import Folder
from featlib.projects.revisions import read_again
from featlib.projects.shelf import Shelf
from featlib.projects.visitors import Visitors
from featlib.runtime import limits
from tests.projects.test_revisions import RECIPE, TIPS, csv, workbook

FORMAT_1 = Path(__file__).with_name("format_1.featlab.zip")
AWKWARD = """zip;price;share;when;size;note;ok
02116;1.234,50 €;12%;03/04/2024 10:00+02:00;small;AA;yes
00501;7,25 €;?;13/04/2024 11:00+02:00;large;Aa;no
02116;19,00 €;7,5%;;medium;None of it;
""".encode()


def restarted(path):
    shelf = Shelf(Folder(path))
    assert shelf.load() == []
    return shelf


def test_every_change_is_there_after_a_restart_until_it_is_deleted(tmp_path):
    shelf = restarted(tmp_path)
    bench, _ = shelf.add_file("a.xlsx", workbook(tips=TIPS, cars=fl.load_dataset("cars")))
    read_again(bench, sheet="tips")
    bench.edit(RECIPE)
    bench.pin()
    read_again(bench, sheet="cars")
    shelf.bench("cars").pin()

    shelf = restarted(tmp_path)
    (again,) = shelf.uploads
    assert (again.name, again.recipe, again.lab.table.shape[0]) == ("a.xlsx", bench.recipe, 406)
    read_again(again, sheet="tips")
    assert again.recipe == again.pins[0].recipe == RECIPE
    cars = shelf.bench("cars")
    cars.open()
    assert cars.pins[0].scores.rows == len(cars.fit().rows)
    shelf.delete(again.id)
    shelf.delete("cars")
    assert list(tmp_path.iterdir()) == []


SAVING = """
import os, sys, time
from pathlib import Path
from featlib.projects.folder import Folder
from featlib.projects.shelf import Shelf

def stall(descriptor):
    os.ftruncate(descriptor, 20)
    print("half written", flush=True)
    time.sleep(600)

shelf = Shelf(Folder(Path(sys.argv[1])))
shelf.load()
os.fsync = stall
shelf.uploads[0].update(seed=7)
"""


def test_a_server_killed_during_a_save_leaves_the_last_good_project(tmp_path):
    restarted(tmp_path).add_file("tips.csv", csv(TIPS))[0].edit(RECIPE)
    with subprocess.Popen([sys.executable, "-c", SAVING, tmp_path], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline().strip() == b"half written"
        run.kill()
    (bench,) = restarted(tmp_path).uploads
    assert bench.fit().recipe == RECIPE


def test_a_damaged_project_is_reported_and_left_and_a_failed_save_loses_nothing(tmp_path):
    (tmp_path / "1-a").mkdir()
    (tmp_path / "1-a/project.json").write_text('{"format": 1}')
    assert "was left as it is" in Shelf(Folder(tmp_path)).load()[0]
    shelf = Shelf(Folder(tmp_path / "1-a/project.json/no folder"))
    bench, _ = shelf.add_file("tips.csv", csv(TIPS))
    bench.close()
    assert bench.id in shelf.unsaved
    assert len(bench.lab.table) == len(TIPS)


def project_file(bench):
    return archive.write(bench.name, bench.lab.table, bench.work)


@pytest.mark.parametrize("data", [AWKWARD, fl.load_dataset("diamonds").head(99).to_parquet()])
def test_a_project_file_holds_the_very_same_table(data):
    bench, _ = Shelf().add_file("a", data)
    opened, _ = Shelf().add_file("sent.zip", project_file(bench))
    pd.testing.assert_frame_equal(opened.lab.table, bench.lab.table)
    assert opened.lab.table.attrs == bench.lab.table.attrs
    assert (opened.name, opened.recipe) == ("a", bench.recipe)


def test_a_project_file_of_format_1_opens_whole():
    bench, _ = Shelf().add_file("any name", FORMAT_1.read_bytes())
    bench.open()
    assert (bench.name, bench.recipe, bench.layout.sheet) == ("tips.xlsx", RECIPE, "bills")
    expected = fl.Lab(TIPS).fit(RECIPE).metrics
    assert [pin.name for pin in bench.pins] == ["Mine"]
    pd.testing.assert_frame_equal(bench.pins[0].scores.metrics, expected)


def test_a_project_file_of_format_1_keeps_its_build():
    data = FORMAT_1.with_name("format_1_built.featlab.zip").read_bytes()
    bench, _ = Shelf().add_file("any name", data)
    assert bench.left_out == ("sex",)
    assert bench.build.recipe == bench.recipe
    assert bench.build.holds_for(bench.lab)
    assert bench.build.scores.at["Built model", "rmse"] == pytest.approx(1.065076)


def altered(table=None, **fields):
    file = BytesIO()
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        new.writestr("project.json", json.dumps(json.loads(old.read("project.json")) | fields))
        new.writestr("table.parquet", table or old.read("table.parquet"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FORMAT_1.read_bytes()[:-200], "project file is truncated"),
        (lambda: altered(format=2), "Upgrade"),
        (lambda: altered(pins=[7]), "damaged"),
        (lambda: altered(pins=[{}] * 201), "at most 200"),
        (lambda: altered(options={"source": "a"}), "damaged"),
        (lambda: altered(name="x" * 6_000_000), "larger than the limit"),
        (lambda: altered(table=bytes(11_000_000)), "larger than the limit"),
    ],
)
def test_a_bad_project_file_is_refused(make, message, monkeypatch):
    monkeypatch.setenv("FEATLIB_HOSTED", "1")
    shelf = Shelf()
    with pytest.raises(fl.FeatlibError, match=message):
        shelf.add_file("a.zip", make())
    assert shelf.uploads == []


def test_a_host_lets_the_idlest_uploads_go_and_their_work_comes_back(monkeypatch):
    size = Shelf().add_file("tips.csv", csv(TIPS))[0].upload_bytes
    small = replace(limits.HOSTED, kept_bytes=2 * size, visitor_bytes=size)
    monkeypatch.setattr(limits, "current", lambda: small)
    visitors = Visitors()
    benches = [visitors.shelf(name).add_file("tips.csv", csv(TIPS))[0] for name in "abc"]
    benches[0].edit(RECIPE)
    with pytest.raises(fl.FeatlibError, match="for each visitor"):
        visitors.shelf("c").add_file("more.csv", csv(TIPS))
    visitors.sweep()
    assert [bench.is_gone for bench in benches] == [True, False, False]
    assert visitors.shelf("a").add_file("tips.csv", csv(TIPS))[0].fit().recipe == RECIPE

    visitors.shelf("c").last_used = time.monotonic() - 3601 * small.kept_hours
    visitors.shelf("b").delete(benches[1].id)
    visitors.sweep()
    assert [bench.is_gone for bench in benches] == [False, True, True]


def test_a_visitors_room_counts_tables_however_small_their_files(monkeypatch):
    monkeypatch.setattr(limits, "current", lambda: replace(limits.HOSTED, visitor_bytes=limits.MB))
    table = pd.DataFrame({"x": [0.5, 1.5] * 20_000, "y": [0.5, 1.5, 2.5, 4.5] * 10_000})
    shelf, data = Shelf(), table.to_parquet()
    bench, _ = shelf.add_file("a", data)
    bench.close()
    assert len(data) < 50_000
    for name, more in (("b", data), ("a.zip", project_file(bench))):
        with pytest.raises(fl.FeatlibError, match="1 MB with their tables"):
            shelf.add_file(name, more)
    assert shelf.uploads == [bench]


def test_another_sheet_or_a_file_to_score_takes_room_too(monkeypatch):
    visitors = Visitors()
    shelf = visitors.shelf("a")
    bench, _ = shelf.add_file("a.xlsx", workbook(few=TIPS[:20], all=TIPS), sheet="few")
    full = replace(limits.HOSTED, visitor_bytes=shelf.upload_bytes + 100)
    monkeypatch.setattr(limits, "current", lambda: full)
    with pytest.raises(fl.FeatlibError, match="for each visitor"):
        read_again(bench, sheet="all")
    assert len(bench.lab.table) == 20

    tips = shelf.bench("tips")
    tips.new_file = NewFile("new.csv", bytes(100))
    with pytest.raises(fl.FeatlibError, match="for each visitor"):
        bench.check_room(1)
    shelf.last_used = time.monotonic() - 3601 * full.kept_hours
    visitors.sweep()
    assert (tips.new_file, shelf.upload_bytes) == (None, 0)
