import pytest
import streamlit as st

from featlib.ui import launcher
from tests.app.harness import open_app


@pytest.mark.parametrize(
    ("given", "guarded"),
    [
        ([], True),
        (["--server.address", "localhost"], True),
        (["--server.address=0.0.0.0"], False),
        (["--server.allowedHosts", "lab.example"], False),
    ],
)
def test_only_loopback_names_are_allowed_unless_others_are_meant_to_come(given, guarded):
    assert ("--server.allowedHosts=localhost" in launcher.default_flags(given)) == guarded


@pytest.mark.parametrize(("hosted", "megabytes"), [("0", 1000), ("1", 10)])
def test_the_launcher_sets_the_upload_limit(hosted, megabytes, monkeypatch):
    monkeypatch.setenv("FEATLIB_HOSTED", hosted)
    assert f"--server.maxUploadSize={megabytes}" in launcher.default_flags([])


@pytest.mark.parametrize(
    ("address", "hosts", "saves"),
    [
        ("127.0.0.1", ["localhost"], True),
        ("0.0.0.0", ["localhost"], False),
        (None, ["localhost"], False),
        ("127.0.0.1", [], False),
        ("127.0.0.1", ["localhost", "lab.example"], False),
    ],
)
def test_a_server_that_others_can_reach_saves_nothing(address, hosts, saves, tmp_path, monkeypatch):
    monkeypatch.setenv(launcher.PROJECTS, str(tmp_path))
    options = {"server.address": address, "server.allowedHosts": hosts}
    monkeypatch.setattr(st, "get_option", options.get)
    assert launcher.projects_folder() == (tmp_path if saves else None)


def test_tracebacks_stay_off_on_a_host_that_turns_them_on(monkeypatch):
    monkeypatch.setenv("FEATLIB_HOSTED", "1")
    st.set_option("client.showErrorDetails", "full")
    open_app("export")
    assert st.get_option("client.showErrorDetails") == "none"
