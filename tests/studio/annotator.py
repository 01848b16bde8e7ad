"""Opens a task, or "Label All Tasks", in Chromium. It prints what shows as JSON, and may correct it.

It runs in the test server's environment, which has Playwright: python annotator.py SETTINGS_JSON
"""

import json
import sys

from playwright.sync_api import sync_playwright

_FLAGS = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_WAVEFORM = "[...window.Htx.annotationStore.selected.names.values()].find(tag => tag.type === 'audio')._ws"
_IS_LOADED = f"() => {{ try {{ return {_WAVEFORM}.loaded && {_WAVEFORM}.duration > 0 }} catch {{}} }}"
_READ_EDITOR = f"""() => ({{
    duration_s: {_WAVEFORM}.duration,
    drawn: {_WAVEFORM}.regions.list.map(r => ({{start: r.start, end: r.end, labels: r.labels}})),
    ticked: [...document.querySelectorAll('input[type=checkbox]:checked')].map(box => box.name),
}})"""


def look(url, user, password, project, chromium, screenshot, task=None, redraw=None):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(90_000)
        page.route("**/heidi-tips*", lambda route: route.abort())  # the server would fetch them from GitHub
        page.add_init_script("localStorage['labelStudio:settings'] = JSON.stringify({showLabels: true})")
        page.goto(f"{url}/user/login")
        page.fill("[name=email]", user)
        page.fill("[name=password]", password)
        with page.expect_navigation():
            page.press("[name=password]", "Enter")
        page.goto(f"{url}/projects/{project}/data")
        page.get_by_text("uncertainty", exact=True).first.wait_for()
        if task:
            page.goto(f"{url}/projects/{project}/data?task={task}")
        else:
            page.get_by_role("button", name="Label All Tasks").click()
        page.wait_for_function(_IS_LOADED)
        page.wait_for_function(f"() => {_WAVEFORM}.regions.list.length > 0")
        page.wait_for_timeout(5000)  # for the canvas to be painted
        seen = page.evaluate(_READ_EDITOR)
        seen["text"] = page.locator("[class*=main-view]").first.inner_text()
        seen["labels"] = [text.split("\n") for text in page.locator(".lsf-label:visible").all_inner_texts()]
        seen["canvas"] = page.locator("#waveform-layer-main").bounding_box()
        seen["listed"] = page.locator("[class*=outliner-item__title]").all_inner_texts()
        page.locator("[class*=outliner-item__title]").first.click()
        page.locator("[class*=detailed-region]").first.wait_for()
        seen["notes"] = page.locator("[class*=meta-text]:visible").all_inner_texts()
        page.screenshot(path=screenshot)
        page.evaluate(f"() => {_WAVEFORM}.play()")
        page.wait_for_function(f"() => {_WAVEFORM}.currentTime > 0.2")
        if redraw:
            page.evaluate(f"() => {_WAVEFORM}.pause()")
            _redraw(page, seen, **redraw)
        return seen


def _redraw(page, seen, label, spans_s):
    """Deletes the proposed regions, draws others with the label's hotkey, and submits."""
    page.keyboard.press("Escape")
    for _ in seen["drawn"]:
        page.locator("[class*=outliner-item__title]").first.click()
        page.keyboard.press("Backspace")
    box = seen["canvas"]
    for span_s in spans_s:
        left, right = (box["x"] + box["width"] * time_s / seen["duration_s"] for time_s in span_s)
        page.keyboard.press(dict(seen["labels"])[label])
        page.mouse.move(left, box["y"] + 80)
        page.mouse.down()
        page.mouse.move(right, box["y"] + 80, steps=5)
        page.mouse.up()
        page.wait_for_timeout(300)
    with page.expect_response(lambda reply: "/annotations" in reply.url and reply.request.method == "POST"):
        page.get_by_role("button", name="submit").first.click()


if __name__ == "__main__":
    print(json.dumps(look(**json.loads(sys.argv[1]))))
