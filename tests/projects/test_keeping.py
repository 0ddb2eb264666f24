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
from featlib.projects.folder import Folder
from featlib.projects.project import NewFile
from featlib.projects.revisions import read_again
from featlib.projects.store import ProjectStore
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
    store = ProjectStore(Folder(path))
    assert store.load() == []
    return store


def test_every_change_is_there_after_a_restart_until_it_is_deleted(tmp_path):
    store = restarted(tmp_path)
    project, _ = store.add_file("a.xlsx", workbook(tips=TIPS, cars=fl.load_dataset("cars")))
    read_again(project, sheet="tips")
    project.edit(RECIPE)
    project.pin()
    read_again(project, sheet="cars")
    store.project("cars").pin()

    store = restarted(tmp_path)
    (again,) = store.uploads
    assert (again.name, again.recipe, again.lab.table.shape[0]) == ("a.xlsx", project.recipe, 406)
    read_again(again, sheet="tips")
    assert again.recipe == again.pins[0].recipe == RECIPE
    cars = store.project("cars")
    cars.open()
    assert cars.pins[0].scores.rows == len(cars.fit().rows)
    store.delete(again.id)
    store.delete("cars")
    assert list(tmp_path.iterdir()) == []


SAVING = """
import os, sys, time
from pathlib import Path
from featlib.projects.folder import Folder
from featlib.projects.store import ProjectStore

def stall(descriptor):
    os.ftruncate(descriptor, 20)
    print("half written", flush=True)
    time.sleep(600)

store = ProjectStore(Folder(Path(sys.argv[1])))
store.load()
os.fsync = stall
store.uploads[0].update(seed=7)
"""


def test_a_server_killed_during_a_save_leaves_the_last_good_project(tmp_path):
    restarted(tmp_path).add_file("tips.csv", csv(TIPS))[0].edit(RECIPE)
    with subprocess.Popen([sys.executable, "-c", SAVING, tmp_path], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline().strip() == b"half written"
        run.kill()
    (project,) = restarted(tmp_path).uploads
    assert project.fit().recipe == RECIPE


def test_a_damaged_project_is_reported_and_left_and_a_failed_save_loses_nothing(tmp_path):
    (tmp_path / "1-a").mkdir()
    (tmp_path / "1-a/project.json").write_text('{"format": 1}')
    assert "was left as it is" in ProjectStore(Folder(tmp_path)).load()[0]
    store = ProjectStore(Folder(tmp_path / "1-a/project.json/no folder"))
    project, _ = store.add_file("tips.csv", csv(TIPS))
    project.close()
    assert project.id in store.unsaved
    assert len(project.lab.table) == len(TIPS)


def project_file(project):
    return archive.write(project.name, project.lab.table, project.work)


@pytest.mark.parametrize("data", [AWKWARD, fl.load_dataset("diamonds").head(99).to_parquet()])
def test_a_project_file_holds_the_very_same_table(data):
    project, _ = ProjectStore().add_file("a", data)
    opened, _ = ProjectStore().add_file("sent.zip", project_file(project))
    pd.testing.assert_frame_equal(opened.lab.table, project.lab.table)
    assert opened.lab.table.attrs == project.lab.table.attrs
    assert (opened.name, opened.recipe) == ("a", project.recipe)


def test_a_project_file_of_format_1_opens_whole():
    project, _ = ProjectStore().add_file("any name", FORMAT_1.read_bytes())
    project.open()
    assert (project.name, project.recipe, project.layout.sheet) == ("tips.xlsx", RECIPE, "bills")
    expected = fl.Lab(TIPS).fit(RECIPE).metrics
    assert [pin.name for pin in project.pins] == ["Mine"]
    pd.testing.assert_frame_equal(project.pins[0].scores.metrics, expected)


def test_a_project_file_of_format_1_keeps_its_build():
    data = FORMAT_1.with_name("format_1_built.featlab.zip").read_bytes()
    project, _ = ProjectStore().add_file("any name", data)
    assert project.recipe.ruled_out == ("sex",)
    assert project.built.build.holds_for(project.lab)
    assert project.honest_scores.at["Built model", "rmse"] == pytest.approx(1.065076)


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
    store = ProjectStore()
    with pytest.raises(fl.FeatlibError, match=message):
        store.add_file("a.zip", make())
    assert store.uploads == []


def test_a_host_lets_the_idlest_uploads_go_and_their_work_comes_back(monkeypatch):
    size = ProjectStore().add_file("tips.csv", csv(TIPS))[0].upload_bytes
    small = replace(limits.HOSTED, kept_bytes=2 * size, visitor_bytes=size)
    monkeypatch.setattr(limits, "current", lambda: small)
    visitors = Visitors()
    projects = [visitors.store(name).add_file("tips.csv", csv(TIPS))[0] for name in "abc"]
    projects[0].edit(RECIPE)
    with pytest.raises(fl.FeatlibError, match="for each visitor"):
        visitors.store("c").add_file("more.csv", csv(TIPS))
    visitors.sweep()
    assert [project.is_gone for project in projects] == [True, False, False]
    assert visitors.store("a").add_file("tips.csv", csv(TIPS))[0].fit().recipe == RECIPE

    visitors.store("c").last_used = time.monotonic() - 3601 * small.kept_hours
    visitors.store("b").delete(projects[1].id)
    visitors.sweep()
    assert [project.is_gone for project in projects] == [False, True, True]


def test_a_visitors_room_counts_tables_however_small_their_files(monkeypatch):
    monkeypatch.setattr(limits, "current", lambda: replace(limits.HOSTED, visitor_bytes=limits.MB))
    table = pd.DataFrame({"x": [0.5, 1.5] * 20_000, "y": [0.5, 1.5, 2.5, 4.5] * 10_000})
    store, data = ProjectStore(), table.to_parquet()
    project, _ = store.add_file("a", data)
    project.close()
    assert len(data) < 50_000
    for name, more in (("b", data), ("a.zip", project_file(project))):
        with pytest.raises(fl.FeatlibError, match="1 MB with their tables"):
            store.add_file(name, more)
    assert store.uploads == [project]


def test_another_sheet_or_a_file_to_score_takes_room_too(monkeypatch):
    visitors = Visitors()
    store = visitors.store("a")
    project, _ = store.add_file("a.xlsx", workbook(few=TIPS[:20], all=TIPS), sheet="few")
    full = replace(limits.HOSTED, visitor_bytes=store.upload_bytes + 100)
    monkeypatch.setattr(limits, "current", lambda: full)
    with pytest.raises(fl.FeatlibError, match="for each visitor"):
        read_again(project, sheet="all")
    assert len(project.lab.table) == 20

    tips = store.project("tips")
    tips.new_file = NewFile("new.csv", bytes(100))
    with pytest.raises(fl.FeatlibError, match="for each visitor"):
        project.check_room(1)
    store.last_used = time.monotonic() - 3601 * full.kept_hours
    visitors.sweep()
    assert (tips.new_file, store.upload_bytes) == (None, 0)
