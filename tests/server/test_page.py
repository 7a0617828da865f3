import shutil
from xml.etree import ElementTree

import pytest


@pytest.fixture(scope="module")
def browser(needs, lacking):
    needs("playwright")
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium")):
        lacking("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, client):
    page = browser.new_page(viewport={"width": 375, "height": 700})
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(str(client.base_url)) or problems.append(request.url))
    page.goto(str(client.base_url))
    page.wait_for_selector("#model option", state="attached")
    yield page
    page.close()
    assert problems == []


def download(page, button):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).first.click()
    return started.value.path().read_text(encoding="utf-8")


def test_pasted_text_gives_trees_and_downloads(page, nlp):
    text = "The dog sleeps. " * 21
    page.get_by_label("Text", exact=True).fill(text)
    page.keyboard.press("Control+Enter")
    page.get_by_text("21 sentences.").wait_for()
    assert {"sleeps", "nsubj", "root"} <= set(page.locator("section").first.locator("svg text").all_text_contents())
    cells = page.locator("tbody tr").nth(1).locator("td").all_inner_texts()
    assert cells[:6] == ["2", "dog", "dog", "NOUN", "3", "nsubj"]
    assert download(page, "Download CoNLL-U").endswith(nlp(text, confidence=True).conllu())
    assert ElementTree.fromstring(download(page, "Download SVG")).tag.endswith("svg")
    assert page.locator("section").count() == 20
    page.get_by_role("button", name="Show more").click()
    page.locator("section").nth(20).wait_for()


def test_words_stay_text_doubts_are_marked_and_long_trees_scroll_alone(page):
    words = ["<script>alert(1)</script>", "<img/src=x/onerror=alert(2)>", "a\x01b", *["qxz", "of", "the"] * 30]
    page.locator("#text").fill(" ".join(words))
    page.locator("#input").select_option("horizontal")
    page.get_by_role("button", name="Annotate").click()
    page.get_by_text("1 sentence.").wait_for()
    assert set(words[:2]) <= set(page.locator("svg text").all_text_contents())
    assert set(words[:2]) <= set(page.locator("td").all_text_contents())
    assert page.locator("main script, main img").count() == 0
    assert page.locator("td .doubt").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_an_upload_is_read_and_errors_are_shown(page):
    def upload(name, content):
        page.locator("#file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})

    upload("old.txt", "é".encode("latin-1"))
    page.get_by_text("old.txt is not UTF-8").wait_for()
    upload("broken.conllu", b"1 dog")
    page.get_by_text("old.txt").wait_for(state="detached")
    page.get_by_role("button", name="Annotate").click()
    assert "columns are separated by tabs" in page.locator("#status.error").inner_text()


def test_another_website_can_link_to_the_page_but_not_use_the_server(browser, client, web_server):
    url, folder = web_server
    image = client.base_url.join("/process?data=a&tokenizer")
    (folder / "index.html").write_text(f'<img src="{image}"><a href="{client.base_url}">Parser</a>')
    counted = client.get("/metrics").text.partition("udpipe_requests_total")[2]
    with browser.new_page() as page:
        page.goto(url)
        page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {}).then(() => {})", str(image))
        page.get_by_role("link").click()
        page.wait_for_selector("#model option", state="attached")
    assert client.get("/metrics").text.partition("udpipe_requests_total")[2] == counted
