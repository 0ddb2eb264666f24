"""What the server keeps of a visitor who has left."""

import json
import sys
import time

import featlib as fl
from tests.browser import driver

WATCHED = (sys.executable, "-m", "tests.browser.watched")


def test_caches_go_with_their_visitor_and_the_table_follows(browser, tmp_path):
    def held_until(condition):
        for _ in range(300):
            if condition(held := json.loads((tmp_path / "held.json").read_text())):
                break
            time.sleep(0.1)
        return held

    def visit_with(rows):
        fl.load_dataset("diamonds").head(rows).to_csv(tmp_path / "own.csv", index=False)
        return driver.upload(driver.visit(browser, f"{url}/diagnostics"), tmp_path / "own.csv")

    brief = "--server.disconnectedSessionTTL=1"
    with driver.serve(tmp_path / "held.json", brief, command=WATCHED) as (url, _):
        leaving = visit_with(500)
        assert held_until(lambda held: held.get("500"))["500"] > 0
        assert "UploadedFileManager" not in leaving.request.get(f"{url}/_stcore/metrics").text()
        leaving.context.close()
        assert held_until(lambda held: not held.get("500")).get("500", 0) == 0

        time.sleep(1)
        # Streamlit drops an expired session when it next stores one. Only the file then stays.
        driver.visit(browser, f"{url}/export").context.close()
        staying = visit_with(600)
        held = held_until(lambda held: "500" not in held)
        assert "500" not in held
        assert held["600"] > 0
        staying.context.close()
