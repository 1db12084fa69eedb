"""The page in Chromium, used as a person would."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from reviewing import at_plan_gate, at_terminal, served, submit_work
from scratch import lacking

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
HOSTILE = "</title>\"'><img src=x onerror=alert(1)>{{ 7*7 }}"
# The contrast of an element's text with the nearest background behind it, as WCAG defines it.
CONTRAST = """element => {
  const pen = document.createElement("canvas").getContext("2d");
  const paint = colour => {
    pen.clearRect(0, 0, 1, 1); pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1);
    return pen.getImageData(0, 0, 1, 1).data;
  };
  const light = pixel => [0.2126, 0.7152, 0.0722].reduce(
    (sum, weight, i) => sum + weight * ((pixel[i] / 255 + 0.055) / 1.055) ** 2.4, 0.05);
  let behind = element;
  while (!paint(getComputedStyle(behind).backgroundColor)[3]) behind = behind.parentElement;
  const ink = light(paint(getComputedStyle(element).color));
  const ground = light(paint(getComputedStyle(behind).backgroundColor));
  return [Math.max(ink / ground, ground / ink), element.textContent];
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        lacking("chromium is not on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def site(repo):
    with served(repo) as site:
        yield site


@pytest.fixture
def page(browser):
    """No test may cause a script's error, a breach of the content policy or a request to anywhere else."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
    yield page
    page.close()
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_plan_is_approved_by_keyboard_as_soon_as_it_arrives(repo, page):
    task = repo.drafted()
    with at_terminal(repo, "--no-open") as (site, terminal):
        page.goto(site.url)
        repo.project.submit(task)
        expect(page).to_have_title("(1) project · Arc")
        with page.expect_navigation():
            press(page, "j", "Enter")
        press(page, "a")
        expect(page.get_by_role("dialog")).to_contain_text("$ grep -q hello src/greet.py")
        press(page, "Enter")  # as at the terminal, the default is no
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert repo.view(task)["status"] == "waiting"

        press(page, "a", "Control+Enter")
        expect(page.locator("#notice")).to_contain_text("Approved.")
        expect(page.locator("[aria-current=step]")).to_have_text("impl")
        assert repo.state(task)["history"][-1]["channel"] == "review"

        repo.implement(task)
        expect(page.locator(".row.add")).to_contain_text("hello")
        expect(page.locator(".step")).to_contain_text("done")
        terminal.sendintr()
        expect(page.locator("#notice")).to_contain_text("Run `arc review` again")


def test_comments_reach_the_agent_each_with_its_place(repo, site, page):
    task = repo.planned()
    submit_work(repo, task)
    page.goto(f"{site.url}tasks/{task}")
    press(page, "j", "c")
    page.keyboard.type("Say which case")
    press(page, "Control+Enter", "n", "n", "j", "j", "j", "j", "c")
    page.keyboard.type("Keep as a fallback")
    press(page, "Escape", "j", "c")
    page.keyboard.insert_text("한국어로 인사하세요")
    page.locator(".row.same i").first.click()
    page.keyboard.type("Never mind")
    page.get_by_role("button", name="Comment on step S1").click()
    page.keyboard.type("Split it")

    page.reload()
    expect(page.get_by_label("src/greet.py:21")).to_have_value("한국어로 인사하세요")
    page.get_by_role("button", name="Show the whole file").click()
    expect(page.locator("#changes .row")).to_have_count(22)
    expect(page.get_by_label("src/greet.py:21")).to_have_value("한국어로 인사하세요")
    press(page, "a")
    expect(page.get_by_text("only if you send it back")).to_be_visible()
    press(page, "Escape", "s")
    page.get_by_role("listitem").filter(has_text="Never mind").get_by_role("button").click()
    page.keyboard.type("Nearly")
    press(page, "Control+Enter")
    expect(page.locator("#sent-back")).to_contain_text("Nearly")

    assert repo.project.resume(task)["rejection"] == {
        "reason": "Nearly",
        "comments": [
            {"place": "criterion C1", "text": "Say which case"},
            {"place": "src/greet.py, removed line 21", "text": "Keep as a fallback"},
            {"place": "src/greet.py:21", "text": "한국어로 인사하세요"},
            {"place": "step S1", "text": "Split it"},
        ],
    }
    repo.project.submit(task)
    expect(page.locator("[data-opens=reject]")).to_have_text("Send back s")


def test_what_is_being_decided_is_never_swapped_under_the_reader(repo, site, page):
    task = at_plan_gate(repo)
    page.goto(f"{site.url}tasks/{task}")
    page.get_by_text("Users asked for it.", exact=True).hover()
    page.get_by_role("button", name="Comment on line 14").click()
    page.keyboard.type("Which users?")
    assert repo.read(repo.plan_path(task)).split("\n")[13] == "Users asked for it."
    repo.replace(repo.plan_path(task), "A constant", "A rewrite")
    repo.project.submit(task)
    expect(page.locator("#notice")).to_contain_text("This changed after it was shown to you.")
    expect(page.locator("[data-opens=approve]")).to_be_disabled()
    expect(page.locator(".prose")).to_contain_text("A constant")

    page.get_by_role("button", name="Show it as it is now").click()
    expect(page.locator(".prose")).to_contain_text("A rewrite")
    expect(page.locator(".prose textarea")).to_have_value("Which users?")
    expect(page.locator("[data-opens=approve]")).to_be_enabled()

    repo.approve(task)  # at the terminal, so the comment is never sent, and is not for the next gate
    submit_work(repo, task)
    page.reload()
    expect(page.locator("[data-opens=reject]")).to_have_text("Send back s")


def test_a_change_that_the_page_has_not_heard_of_is_refused_in_the_dialog(repo, site, page):
    task = at_plan_gate(repo)
    page.route("**/tasks/*", lambda route: "if-none-match" in route.request.headers or route.continue_())
    page.goto(f"{site.url}tasks/{task}")
    press(page, "a")
    repo.replace(repo.plan_path(task), "src/greet.py", "src/**")
    repo.project.submit(task)
    press(page, "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Nothing was decided. TaskCode at it again")
    assert repo.view(task)["status"] == "waiting"


def test_hostile_and_korean_text_stays_text_and_fits_in_both_themes(repo, site, page):
    title = f"{HOSTILE} {'만료된토큰을거부' * 12}"
    task = repo.drafted(title=title, check=f"true # {HOSTILE}")
    repo.replace(repo.plan_path(task), "Users asked for it.", f"{HOSTILE} ![x](x.png)")
    repo.project.submit(task)
    repo.reject(HOSTILE)
    repo.project.submit(task)
    repo.approve(task)
    repo.write('<img src=x>".py', f"def f(): return 1, 'a'  # {HOSTILE}{'가' * 300}\n")
    submit_work(repo, task)

    page.set_viewport_size({"width": 360, "height": 700})
    for address in (site.url, f"{site.url}tasks/{task}"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text(title)
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        grounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            grounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            texts = page.locator("#page :is(a, p, b, i, code, span, li, button, ins, del):visible")
            worst = min(texts.evaluate_all(f"all => all.map({CONTRAST})"))
            assert worst[0] >= 4.5, (scheme, worst)
        assert len(grounds) == 2
    expect(page.locator("[data-opens=approve]")).to_be_in_viewport(ratio=1)
    page.locator("body").dispatch_event("keydown", {"key": "ㄴ", "code": "KeyS"})
    expect(page.get_by_role("dialog")).to_contain_text("Send impl back")


def test_the_end_of_a_5000_line_diff_can_be_commented_on(repo, site, page):
    task = repo.planned(files=["src/**"])
    repo.write("src/table.py", "".join(f"VALUE_{n} = {n}\n" for n in range(1, 5001)))
    submit_work(repo, task)
    page.goto(f"{site.url}tasks/{task}")
    assert page.locator("[data-path='src/table.py'] > * > .add").count() == 5000
    page.locator("nav a[href='#steps']").click()
    press(page, "j", "k")
    expect(page.locator(":focus")).to_contain_text("VALUE_5000 = 5000")
    expect(page.locator(":focus")).to_be_in_viewport()
    press(page, "c", "x", "Escape", "p")
    expect(page.locator("[data-path='src/table.py'] [data-line='1']")).to_be_in_viewport()
    press(page, "s", "Control+Enter")
    expect(page.locator("#sent-back")).to_contain_text("src/table.py:5000 x")
