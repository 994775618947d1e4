"""What a user sees in MLflow, in a real browser."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.browsing import browser_page, keep, ui_of

pytestmark = pytest.mark.slow

KNN = {"k": {"int": [1, 9]}, "distance": {"compare": ["euclidean", "cosine"]}}
# 12 arms and 120 runs, half of them leaky.
LARGE = {
    "name": "large",
    "data": {"path": "demo", "people": 6, "shots": 1},
    "split": {"compare": {"fair": {"folds": 2}, "seen": {"folds": 2, "leak": ["train_in_test"]}}},
    "validation": {"folds": 2},
    "pipeline": [{"hog": {"cell": 32}}, {"knn": KNN}],
    "optimizer": {"compare": ["woa", "ga", "random"]},
    "budget": 8,
    "seeds": 5,
}
WAITING = """
    import os, time

    def loss(params, seed):
        while params["x"] == 2 and not os.path.exists("go"):
            time.sleep(0.1)
        return params["x"] + params["y"]
"""


def names_in(page):
    links = page.locator(".ag-row a[href*='/runs/']")
    expect(links.first).to_be_visible()
    return [text for _, text in sorted((each.bounding_box()["y"], each.inner_text()) for each in links.all())]


def follow(page, name):
    """In this tab, where MLflow would open another."""
    page.goto(re.sub(r"#.*", page.get_by_role("link", name=name).get_attribute("href"), page.url))


def test_a_large_study_opens_on_its_arms_and_leads_to_runs_trials_and_the_report(project):
    project.cli("run", project.write("s.yaml", LARGE))
    ranking = project.folder / "reports/large/tables/ranking.csv"
    arms = [line.partition(",")[0] for line in ranking.read_text().splitlines()[1:]]
    with ui_of(project) as link, browser_page() as page:
        page.goto(link.partition("?")[0])
        expect(page.get_by_text("Open a link that `emostudy ui` has printed")).to_be_visible()
        refused = []
        page.on("response", lambda answer: answer.status == 403 and refused.append(answer.url))
        page.goto(link)
        expect(page.locator("section")).to_contain_text("Finished: 120 of 120 runs done, 960 trials")
        expect(page.locator("section")).to_contain_text("so those scores are inflated")
        keep(page, "studies")
        page.get_by_role("link", name="Report").click()
        with page.expect_download() as download:
            page.locator("a[download='ranking.csv']").click()
        assert download.value.path().read_bytes() == ranking.read_bytes()

        page.goto(link)
        page.get_by_role("link", name="Arms", exact=True).click()
        assert names_in(page) == arms[:6]
        expect(page.get_by_role("columnheader", name="test_score").first).to_be_visible()
        keep(page, "arms")
        page.get_by_role("link", name=arms[1], exact=True).click()
        page.get_by_role("tab", name="Model metrics").click()
        expect(page.get_by_text("best_so_far over 5 seeds").first).to_be_visible()
        expect(page.locator(".js-plotly-plot .scatterlayer .js-line").first).to_be_attached()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("report.html").first.click()
        report = page.frame_locator("iframe")
        report.get_by_role("link", name="Methods").click()
        expect(report.get_by_role("heading", name="Methods")).to_be_in_viewport()
        with page.expect_download() as download:
            report.locator("a[download='ranking.pdf']").click()
        assert download.value.path().read_bytes().startswith(b"%PDF")

        page.get_by_role("tab", name="Overview").click()
        expect(page.get_by_text("verdict").first).to_be_visible()
        keep(page, "arm")
        follow(page, "This arm's runs")
        expect(page.get_by_role("link", name=f"{arms[1]} · seed 4 · fold 1")).to_be_visible()
        expect(page.get_by_role("columnheader", name="test_score").first).to_be_visible()
        keep(page, "runs")
        runs = [each for each in names_in(page) if "seed" in each]
        assert len(runs) == 10
        page.get_by_role("link", name=runs[0]).click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("trials.json").first.click()
        expect(page.get_by_role("columnheader", name="knn/k")).to_be_visible()
        expect(page.get_by_role("cell").nth(2)).to_have_text(re.compile(r"\d"))
        keep(page, "trials")

        page.goto(link)
        page.get_by_role("link", name="Leaky arms").click()
        assert names_in(page) == [f"{arm} (leaky)" for arm in arms[6:]]
        # The last arm holds no report of its own.
        page.get_by_role("link", name=f"{arms[-1]} (leaky)").click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("report.md").first.click()
        follow(page, "The study's report")
        expect(page.frame_locator("iframe").locator(".answer")).to_contain_text(
            "so those scores are inflated"
        )
        expect(page.get_by_text("Welcome to MLflow Assistant")).to_be_hidden()
        assert not refused


def test_the_list_follows_a_study_on_ray_tune_from_before_its_start(project):
    project.write("mine.py", WAITING)
    space = {"x": {"compare": {"one": 1, "two": 2}}, "y": {"float": [0, 1]}}
    study = {"objective": "mine.loss", "space": space, "optimizer": "random", "budget": 2}
    project.write("s.yaml", study | {"seeds": 1, "resources": {"cpu": 1}})
    with ui_of(project) as link, browser_page() as page:
        page.goto(link)
        expect(page.locator("main")).to_contain_text("No study has been logged here yet")
        running = project.start("run", "s.yaml", "--workers", 2)
        try:
            expect(page.locator("section")).to_contain_text("Running: ", timeout=120_000)
            keep(page, "running")
        finally:
            running.send_signal(signal.SIGINT)
            running.communicate()
        expect(page.locator("section")).to_contain_text("Stopped: ")
        project.write("go", "")
        project.cli("run", "s.yaml")
        expect(page.locator("section")).to_contain_text("Finished: 2 of 2 runs done, 4 trials")
        page.get_by_role("link", name="Arms", exact=True).click()
        assert names_in(page) == ["one", "two"]
        page.get_by_role("link", name="two", exact=True).click()
        follow(page, "This arm's runs")
        page.get_by_role("link", name="two · seed 0 · fold 0").click()
        expect(page.get_by_role("link", name="trial 1").first).to_be_visible()
        keep(page, "tune")
