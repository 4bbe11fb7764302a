"""The report in headless Chromium, which is found on the PATH or in BELATED_CHROMIUM."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import belated

EXAMPLE = Path(__file__).parents[2] / "examples" / "seattle.csv"
HOSTILE = "</script><img src=x onerror=alert(1)>"
QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("BELATED_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the report's browser tests need chromium on the PATH, or BELATED_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=["--no-first-run", *(f"--disable-{it}" for it in QUIET.split())],
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
        )


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test on any request, message, error or dialog."""
    contexts, faults = [], []

    def open_page(html, **settings):
        (path := tmp_path / "visited.html").write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **settings))
        page = contexts[-1].new_page()
        page.on("request", lambda it: it.url == path.as_uri() or faults.append(it.url))
        page.on("console", lambda it: faults.append(it.text))
        page.on("pageerror", lambda it: faults.append(it.stack))
        page.on("dialog", lambda it: (faults.append(it.message), it.dismiss()))
        page.goto(path.as_uri())
        expect(page.locator(".plot:not(:has(canvas))")).to_have_count(0)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def command(python, tmp_path):
    """Runs the command, and returns its page and its JSON."""

    def run(*args):
        printed = python("-m", "belated", *args, "--json", "--report", tmp_path / "made.html")
        return (tmp_path / "made.html").read_text(encoding="utf-8"), json.loads(printed)

    return run


def chart(page, key):
    return page.locator(f"[data-key={key}]")


def hover(page, key, across):
    """The tooltip's lines, this far across a chart."""
    area = chart(page, key).locator(".u-over")
    area.scroll_into_view_if_needed()
    # Scrolling hides the tooltip, so it must be over.
    page.evaluate("new Promise(it => requestAnimationFrame(() => requestAnimationFrame(it)))")
    box = area.bounding_box()
    page.mouse.move(box["x"] + 1 + across * (box["width"] - 2), box["y"] + box["height"] / 2)
    expect(page.get_by_role("tooltip")).to_be_visible()
    return [it.replace("\n", " ") for it in page.locator(".tip p").all_inner_texts()]


def figure(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace(",", "").strip("% \n"))


def rows(page, key):
    return [it.locator("td").all_inner_texts() for it in chart(page, key).locator("tbody tr").all()]


@pytest.mark.parametrize("is_live", [False, True])
def test_figures_equal_the_summarys(visit, command, tmp_path, is_live):
    html, summary = command("combine", EXAMPLE, *["--state", tmp_path / "state"] * is_live)
    page, scores = visit(html), {it["name"]: it for it in summary["scores"]}
    ranking = rows(page, "ranking")
    assert [row[0] for row in ranking] == list(scores)
    for (_, loss, gain, count, weight), score in zip(ranking, scores.values(), strict=True):
        assert figure(loss) == pytest.approx(score["loss"], rel=5e-4)
        assert figure(gain or "0") == pytest.approx(100 - 100 / score["ratio"], abs=0.05)
        assert figure(count) == score["rows"]
        assert figure(weight or "0") == pytest.approx(100 * (score["weight"] or 0), abs=0.05)

    best = next(name for name, it in scores.items() if it["kind"] == "model")
    for name in ["mean", "median", best]:
        gain = 100 - 100 / scores[name]["ratio"]
        text = page.locator(f"[data-rival={name}] b").inner_text()
        assert text.endswith("less loss" if gain > 0 else "more loss")
        assert figure(text.split()[0]) == pytest.approx(abs(gain), abs=0.05)
    assert ("lost to" in page.locator("h1").inner_text()) == bool(summary["lost_to"])
    held = hover(page, "coverage", 0.5)
    assert f"held {summary['intervals'][0]['coverage']:.4g}%" in held


def test_the_picker_hover_and_zoom(visit, frame):
    result = belated.combine(frame)
    page = visit(result.to_html())
    last = result.forecasts.groupby("unique_id").last()

    def check(series):
        expect(page.get_by_label("Series").locator(":checked")).to_have_text(series)
        when, actual, *_ = hover(page, "forecasts", 1)
        assert when == "Target: 2024-04-20"
        assert figure(actual.removeprefix("actual")) == pytest.approx(last["y"][series], rel=1e-4)

    check("a")
    page.get_by_label("Series").select_option(label="c")
    check("c")
    page.get_by_label("Previous").click()
    check("b")

    assert hover(page, "forecasts", 0)[0] == "Target: 2024-03-11"
    hover(page, "forecasts", 0.5)
    page.mouse.down()
    hover(page, "forecasts", 0.75)
    page.mouse.up()
    page.evaluate("new Promise(it => setTimeout(it))")
    assert hover(page, "forecasts", 0)[0] == "Target: 2024-03-31"
    chart(page, "forecasts").get_by_role("button", name="Show all").click()
    assert hover(page, "forecasts", 0)[0] == "Target: 2024-03-11"

    assert any(it.startswith("median") for it in hover(page, "loss", 1))
    chart(page, "loss").get_by_role("button", name="median").click()
    assert not any(it.startswith("median") for it in hover(page, "loss", 1))
    chart(page, "series").get_by_role("button", name="a", exact=True).click()
    expect(page.get_by_label("Series").locator(":checked")).to_have_text("a")


def test_names_stay_text(visit, frame):
    frame = frame.rename(columns={"sharp": HOSTILE, "noisy": "<!--<script>'\"&amp;"})
    result = belated.combine(frame.replace({"unique_id": {"a": HOSTILE}}), name=f"{HOSTILE}2")
    page = visit(result.to_html())
    expect(page.locator("h1")).to_contain_text(f"{HOSTILE}2")
    expect(page.get_by_label("Series").locator(":checked")).to_have_text(HOSTILE)
    assert HOSTILE in [row[0] for row in rows(page, "ranking")]
    assert any(it.startswith(HOSTILE) for it in hover(page, "weights", 0.5))
    assert page.locator("img").count() == 0

    notebook = visit(f"<link rel=icon href=data:,>{result._repr_html_()}")
    inside = notebook.frame_locator("iframe")
    expect(inside.locator("#carried")).to_contain_text("<!--<script>'\"&amp;")
    assert notebook.locator("img").count() + inside.locator("img").count() == 0


@pytest.mark.filterwarnings("ignore:Too few windows")
@pytest.mark.parametrize(
    ("change", "card", "text"),
    [
        (lambda it: it.head(1), "#won", "too short to tell skill from luck"),
        (lambda it: it.assign(y=np.nan), "#won", "No forecast has an actual yet"),
        (lambda it: it.drop(columns=["biased", "noisy"]), "#carried", "sharp is the only model"),
    ],
    ids=["one row", "no actuals", "one model"],
)
def test_little_data(visit, frame, change, card, text):
    page = visit(belated.combine(change(frame)).to_html())
    expect(page.locator(card)).to_contain_text(text)
    assert any(it.startswith("Ensemble") for it in hover(page, "forecasts", 0.5))
    shown = page.locator("body").inner_text()
    assert not [word for word in ("NaN", "null", "undefined", "Infinity") if word in shown]


def test_many_models_fit_a_phone_in_the_dark(visit):
    rng = np.random.default_rng(0)
    y = rng.normal(size=200)
    models = {f"a-team-with-a-long-name-{at}": y + rng.normal(size=200) for at in range(24)}
    table = pd.DataFrame({"y": y, **models}).mask(rng.random((200, 25)) < 0.1)
    html = belated.combine(table, delay=2, level=[80, 95]).to_html()
    page = visit(html, viewport={"width": 360, "height": 740}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 18, 22)"
    assert hover(page, "gaps", 0.5)[1].startswith("a-team")


def test_long_names_hide_no_column_of_a_table(visit, frame):
    frame = frame.rename(columns={"sharp": "CFA_Pyrenew-Pyrenew_HE_COVID-and-more"})
    html = belated.combine(frame.assign(unique_id=frame.unique_id * 30)).to_html()
    page = visit(html, viewport={"width": 1100, "height": 800})
    hidden = "all => all.map(it => it.scrollWidth - it.clientWidth)"
    assert page.locator(".scroll").evaluate_all(hidden) == [0, 0]


def test_a_simulation(visit, command):
    grid = "--learner=dorm+,boa", "--environment=adversary", "--delay=0,3,15", "--rounds=256"
    html, results = command("simulate", *grid, "--repeats=2")
    page = visit(html)
    outcome = results["outcomes"][-2]
    for key in ["bound", "delay-bound"]:
        own = [figure(it.split()[-1]) for it in hover(page, key, 1) if "dorm+" in it]
        assert own == pytest.approx([outcome["bound"], outcome["regret"]], rel=1e-3)
    assert len(rows(page, "outcomes")) == 6
