"""Makes docs/report.png from the README's example. It needs belated and chromium on the PATH."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]

with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder) / "report.html"
    command = ["belated", "combine", ROOT / "examples" / "seattle.csv", "--report", report]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
        chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),
    )
    page = browser.new_page(viewport={"width": 1280, "height": 900}, device_scale_factor=1.5)
    page.goto(report.as_uri())
    page.wait_for_selector("[data-key=forecasts] canvas")
    box = page.locator("[data-key=forecasts]").bounding_box()
    clip = {"x": 0, "y": 0, "width": 1280, "height": box["y"] + box["height"] + 13}
    page.screenshot(path=ROOT / "docs" / "report.png", clip=clip)
