"""Make docs/report.png: the top of the demo's report. Needs chromium on PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from recaudit.experiments.simulate import demo

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"
WIDTH = 960
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def main() -> None:
    chromium = shutil.which("chromium")
    if chromium is None:
        raise SystemExit("There is no chromium on PATH. Install it and run this again.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE_FLAGS)
        page = browser.new_page(viewport={"width": WIDTH, "height": 800}, device_scale_factor=1.5)
        page.set_content(demo().to_html())
        last = page.locator("#findings .card").first.bounding_box()
        top = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 14}
        screenshot = page.screenshot(full_page=True, clip=top)
    Image.open(io.BytesIO(screenshot)).convert("RGB").quantize(256).save(PICTURE, optimize=True)
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
