"""The page in Chromium, used as a person would."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from reviewing import at_plan_gate, at_terminal, served, submit_work
from scratch import PROVEN, REPORT, Repo, lacking

from arc.commands.drop import drop
from arc.review import files
from arc.rules.shapes import SIGNERS_PATH

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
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

# Another window has the focus, and each real notification is also listed in `told`.
AWAY = """document.hasFocus = () => false; window.told = [];
window.Notification = class extends Notification {
  constructor(title, options) { super(title, options); told.push(options.body); }
};"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        lacking("chromium is not on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[ONLY_LOOPBACK])
        yield browser
        browser.close()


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


def test_a_plan_is_announced_and_then_signed_by_keyboard(repo, page, tmp_path, openssh):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "sesame", "-f", key], check=True)
    repo.write(SIGNERS_PATH, f"developer@example.com {(tmp_path / 'key.pub').read_text()}")
    repo.commit()
    repo.configure("mode: team\nauthor_may_approve: true\n")
    repo.git("config", "user.signingkey", str(key))
    task = repo.drafted()
    page.context.grant_permissions(["notifications"])
    page.add_init_script(AWAY)
    environment = {"SSH_AUTH_SOCK": "", "SSH_ASKPASS_REQUIRE": "never"}
    with at_terminal(repo, "--no-open", env=environment) as (site, terminal):
        with page.expect_response("**/waiting"):
            page.goto(site.url)
        repo.project.submit(task)
        expect(page).to_have_title("(1) project · Arc")
        assert page.evaluate("told") == ["Say hello: the plan gate."]
        expect(page.locator(".card.waiting")).to_be_visible()
        with page.expect_navigation():
            press(page, "j", "Enter")
        press(page, "a")
        expect(page.get_by_role("dialog")).to_contain_text("$ grep -q hello src/greet.py")
        expect(page.get_by_role("checkbox")).to_have_count(0)  # a team allows no grant by default
        press(page, "Enter")  # as at the terminal, the default is no
        expect(page.get_by_role("dialog")).to_have_count(0)

        press(page, "a", "Control+Enter")
        expect(page.get_by_role("dialog")).to_contain_text("see the terminal")
        terminal.expect("passphrase")
        assert site.decide(task).code == "locked"
        terminal.sendline("sesame")
        expect(page.locator("#notice")).to_contain_text("Approved.")
        approval = repo.events(task)[-1]
        assert approval["channel"] == "review" and "SSH SIGNATURE" in approval["signature"]
        expect(page).to_have_title("Say hello · Arc")
        terminal.sendintr()
        expect(page.locator("#notice")).to_contain_text("cannot reach Arc")


def test_comments_reach_the_agent_each_at_the_place_that_it_was_about(repo, site, page):
    task = repo.drafted(files=["src/**"])
    repo.replace(repo.plan_path(task), "Greet with hello.", "- Greet with hello.\n- Stay brief.")
    repo.project.submit(task)
    repo.approve(task)
    repo.write("src/logo.png", b"\x89PNG\0")
    submit_work(repo, task)
    page.goto(f"{site.url}tasks/{task}")
    press(page, "j", "c")
    page.keyboard.type("Say which case")
    press(page, "Control+Enter", "n", "n", "n", "j", "j", "j", "c")
    page.keyboard.type("Stale")
    press(page, "Escape", "j", "c")
    page.keyboard.type("Keep as a fallback")
    press(page, "Escape", "j", "c")
    keyboard = page.context.new_cdp_session(page)
    for composing in (["ㅎ", "하", "한"], ["ㄱ", "그", "글"]):
        for text in composing:
            keyboard.send("Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1})
        keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Escape"})  # it is the IME's
        keyboard.send("Input.insertText", {"text": composing[-1]})
    for subject, text in (("src/logo.png", "Smaller"), ("line 18", "How brief?"), ("step S1", "Never mind")):
        page.get_by_role("button", name=f"Comment on {subject}").click()
        page.keyboard.type(text)

    repo.write("src/greet.py", "import os\n" * 4 + repo.read("src/greet.py").replace("line 20", "twenty"))
    submit_work(repo, task)
    expect(page.locator("#notice")).to_contain_text("This changed after it was shown to you.")
    expect(page.locator("[data-opens=approve]")).to_be_disabled()
    expect(page.locator("#changes")).not_to_contain_text("import os")
    page.get_by_role("button", name="Show it as it is now").click()
    expect(page.get_by_label("src/greet.py:25")).to_have_value("한글")

    with served(repo) as restarted:
        page.goto(f"{restarted.url}tasks/{task}")
        expect(page.locator("#unplaced textarea")).to_have_value("Stale")
        press(page, "s")
        page.locator("#reject li").filter(has_text="Never mind").get_by_role("button").click()
        page.keyboard.type("Nearly")
        press(page, "Control+Enter")
        expect(page.locator("#notice")).to_contain_text("Sent back, with 6 comments.")
    assert repo.project.resume(task)["rejection"] == {
        "reason": "Nearly",
        "comments": [
            {"place": "criterion C1", "text": "Say which case"},
            {"place": "src/greet.py:20 (outdated; it read: # line 20)", "text": "Stale"},
            {"place": 'src/greet.py, removed line 21 (GREETING = "hi")', "text": "Keep as a fallback"},
            {"place": "src/greet.py:25", "text": "한글"},
            {"place": "src/logo.png", "text": "Smaller"},
            {"place": f"{repo.plan_path(task)}:18", "text": "How brief?"},
        ],
    }


def test_the_reader_keeps_their_place_while_the_agent_works(repo, site, page):
    path = f"src/{'a_long_folder_name/' * 6}table.py"
    table = "".join(f"VALUE_{n} = {n}\n" for n in range(1, 401))
    task = repo.planned(files=["src/**"])
    repo.write(path, table)
    repo.implement(task)
    page.goto(f"{site.url}tasks/{task}")
    page.get_by_role("button", name="Show the whole file").click()
    expect(page.locator("[data-path='src/greet.py'] .row")).to_have_count(22)
    page.locator(".source summary").last.click()
    page.locator("#changes summary").first.focus()
    page.evaluate("scrollTo(0, 4000)")
    press(page, "j")
    focused = page.locator(".row:focus")
    assert 100 < int(focused.get_attribute("data-line")) < 300
    page.set_viewport_size({"width": 390, "height": 700})
    focused.evaluate("row => row.scrollIntoView()")
    press(page, "k", "k")
    line, top = focused.locator("code").inner_text(), focused.bounding_box()["y"]
    assert focused.evaluate(
        "row => row.contains(document.elementFromPoint(200, row.getBoundingClientRect().y + 2))"
    )

    repo.write("src/a.py", "FIRST = 1\n" * 150)
    repo.write(path, "import os\n" * 30 + table)
    submit_work(repo, task)
    expect(page.locator(".bar")).to_be_visible()
    expect(focused.locator("code")).to_have_text(line)
    assert focused.bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(page.locator("[data-path='src/greet.py'] .row")).to_have_count(22)
    expect(page.locator("#source-plan")).to_have_attribute("open", "")


def test_the_line_being_read_stays_through_a_rename_and_a_large_new_file(repo, site, page, monkeypatch):
    monkeypatch.setattr(files, "MOST_ROWS", 800)
    monkeypatch.setattr(files, "MOST_FILES", 6)
    old = "".join(f"OLD_{n} = {n}\n" for n in range(600))
    repo.write("src/m.py", old)
    repo.commit()
    task = repo.planned(files=["src/**"])
    repo.write("src/m.py", old.replace("0\n", "0 + 1\n"))
    repo.write("src/n.py", "".join(f"NEW_{n} = {n}\n" for n in range(400)))
    page.goto(f"{site.url}tasks/{task}")
    for text, name, new_name in (
        ("NEW_200 =", "src/n.py", "src/a.py"),
        ("OLD_301 =", "src/m.py", "src/z.py"),
    ):
        row = page.locator(".row", has_text=text)
        row.evaluate("row => { row.scrollIntoView(); scrollBy(0, -200); }")
        top = row.bounding_box()["y"]
        (repo.path / name).rename(repo.path / new_name)
        repo.write(f"{new_name}.txt", "large\n" * 390)
        for number in range(4):
            repo.write(f"{new_name}.{number}.txt", f"{name} {number}\n")
        expect(page.locator(f"[data-path='{new_name}'] .row", has_text=text)).to_be_visible()
        assert row.bounding_box()["y"] == pytest.approx(top, abs=2)
        (repo.path / f"{new_name}.txt").unlink()
        for number in range(4):
            (repo.path / f"{new_name}.{number}.txt").unlink()
        expect(page.locator(".file")).to_have_count(2)


def test_nothing_that_was_typed_is_lost(repo, site, page):
    pasted = "soft\xadhyphen 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f \x7f"
    task = repo.planned(files=["src/**"], check="false")
    repo.write("src/new.py", "FIRST = 1\nSECOND = 2\n")
    repo.project.submit(task, blocked="The service is down")
    page.goto(f"{site.url}tasks/{task}")
    press(page, "a", "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Say why")
    page.get_by_label("Why may it pass").fill("Checked by hand")
    press(page, "Escape", "s")
    page.keyboard.type("Nearly")
    press(page, "Escape")

    page.context.set_offline(True)
    page.locator(".row", has_text="SECOND").locator("i").last.click()
    page.keyboard.insert_text(pasted)
    expect(page.locator("#unsaved")).to_contain_text("not saved yet")
    expect(page.locator("#notice")).to_contain_text("cannot reach Arc")
    page.context.set_offline(False)
    expect(page.locator(".notices")).to_have_text("")

    # The agent works on, and for a while no draft can be written.
    repo.write("src/new.py", "import os\nFIRST = 1\nSECOND = 2\n")
    page.get_by_role("button", name="Show it as it is now").click()
    expect(page.get_by_label("src/new.py:3")).to_have_value(pasted)
    drafts = repo.path / ".arc/local/drafts"
    shutil.rmtree(drafts)
    drafts.touch()
    page.get_by_label("src/new.py:3").press_sequentially("!")
    press(page, "Escape")
    expect(page.locator("#unsaved")).to_contain_text("not saved yet")
    repo.write("src/more.py", "MORE = 1\n")
    expect(page.locator("#changes")).to_contain_text("MORE")
    comment = page.get_by_label("src/new.py:3").input_value()
    assert pasted in comment and "!" in comment
    drafts.unlink()
    expect(page.locator("#unsaved")).to_have_text("")
    repo.write("src/new.py", "import os\nimport re\nFIRST = 1\nSECOND = 2\n")
    repo.project.submit(task, blocked="It is still down")

    page.reload()
    expect(page.get_by_label("src/new.py:4")).to_have_value(comment)
    page.get_by_role("button", name="Comment on step S1").click()
    page.keyboard.insert_text("x" * 10_001)
    press(page, "Escape", "a", "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("The longest part is the comment on step S1.")
    page.locator("#approve li").filter(has_text="step S1").get_by_role("button").click()
    press(page, "Control+Enter")
    expect(page.locator("main")).to_contain_text("The impl gate was waived: Checked by hand")
    expect(page.locator(".comment")).to_have_count(0)
    assert repo.view(task)["remarks"] == ["Nearly", f"src/new.py:4: {comment}"]


def test_a_diff_shows_all_that_changed_and_no_more(repo, site, page, monkeypatch):
    monkeypatch.setattr(files, "MOST_ROWS", 100)
    repo.write("src/crlf.txt", "one\r\ntwo\r\nthree\r\n")
    repo.commit()
    task = repo.planned(files=["src/**"])
    repo.write("src/cut.py", "".join(f"DROPPED_{n} = 1\n" for n in range(120)) + "KEPT = 1\n")
    repo.write("src/crlf.txt", "one\r\ntwo\nthree\r\n")
    repo.write("src/gone.py", "ad\u3164min\ufe0f = 1\n")
    submit_work(repo, task)
    page.goto(f"{site.url}tasks/{task}")
    expect(page.locator("[data-path='src/crlf.txt'] :is(.del, .add) code")).to_have_text(["two\\r", "two"])
    expect(page.locator("[data-path='src/gone.py'] .add code")).to_have_text("ad\\u3164min\\ufe0f = 1")
    with page.expect_response("**/draft"):
        page.get_by_role("button", name="Comment on src/gone.py").click()
        page.keyboard.insert_text("Why?")

    repo.reject("Shorter")
    repo.write("src/cut.py", "KEPT = 1\nFRESH = 1\n")
    (repo.path / "src/gone.py").unlink()
    submit_work(repo, task)
    page.reload()
    expect(page.locator("#since [data-path='src/cut.py']")).to_contain_text("Left out")
    expect(page.locator("#changes .fresh code")).to_have_text(["FRESH = 1"])
    expect(page.get_by_label("src/gone.py (outdated; the file is gone)")).to_have_value("Why?")


CHOICES = """choices:
  - {id: Q1, ask: "The name is empty. What is said?", options: [hello, hello stranger]}
  - {id: Q2, ask: "How often?", options: ["3", "5"]}
  - {id: Q3, ask: "In which case?", options: [lower, upper]}
"""


def test_choices_are_answered_in_another_worktree_and_open_the_finished_task(repo, site, page, tmp_path):
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    task = side.drafted("do", more=CHOICES)
    side.project.submit(task)
    page.goto(site.url)
    page.locator(".card.waiting", has_text="in side").click()
    page.get_by_label("hello stranger").check()
    press(page, "s", "Control+Enter")
    expect(page.locator("#sent-back")).to_contain_text("choice Q1 hello stranger")

    side.project.submit(task)
    expect(page.locator("[data-opens=approve]")).to_be_visible()
    page.get_by_label("hello stranger").check()
    page.get_by_label("Answer Q2 in your own words").check()
    press(page, "a", "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Q2 has no answer")
    press(page, "Escape")
    with page.expect_response("**/draft"):
        page.get_by_label("Your answer to Q2").fill("2")  # twice, and not the second option
    page.reload()
    press(page, "a")
    expect(page.locator("#approve .written li")).to_have_text(["choice Q1hello stranger", "choice Q22"])
    page.get_by_label("opens a pull request").check()
    press(page, "Control+Enter")
    expect(page.locator("#notice")).to_contain_text("Approved.")
    approval = side.events(task)[-1]
    assert [answer["answer"] for answer in approval["answers"]] == ["hello stranger", '"2"', "lower"]
    assert approval["then"] == "pr"

    press(page, "s")  # a change of mind in mid-phase
    expect(page.get_by_role("dialog")).to_contain_text("go back to the plan")
    page.keyboard.type("Wait")
    press(page, "Control+Enter")
    expect(page.locator(".lifecycle .here")).to_have_text("plan")
    side.project.submit(task)
    side.approve(task)
    submit_work(side, task)
    page.reload()
    expect(page.locator("section h2")).to_contain_text(["Why", "Answers", "Approved", "Evidence"])
    expect(page.locator("section").first).to_contain_text("Users asked for it.")
    expect(page.locator("#answers")).to_contain_text("hello stranger not the advice")
    expect(page.locator("#approvers")).to_contain_text("plan by Developer")


def test_the_page_is_true_about_a_tasks_past(repo, site, page):
    def look():
        page.goto(f"{site.url}tasks/{task}")
        return page.locator("main")

    task = repo.planned(through="impl")
    repo.replace(repo.plan_path(task), '["src/greet.py"]', '["src/greet.py", "src/other.py"]')
    repo.project.submit(task)
    expect(look().locator("#granted")).to_contain_text("src/other.py")
    expect(page.locator("main")).not_to_contain_text("nobody look")
    expect(page.locator(".lifecycle li").first).to_have_text("✓ plan, files added")

    repo.write("src/other.py", "OTHER = 2\n")
    submit_work(repo, task)
    repo.review(task, PROVEN.replace("verdicts:", "open_findings: [It shouts]\nverdicts:"))
    repo.project.submit(task)
    look()
    expect(page.locator(".bar")).to_contain_text("Not mended: It shouts")
    repo.approve(task)
    expect(look().locator("#criteria")).to_contain_text("break caught")
    repo.replace(repo.plan_path(task), "grep -q hello", "grep -q GREETING")
    repo.project.submit(task)
    expect(look().locator("#criteria")).not_to_contain_text("break caught")
    repo.approve(task)
    repo.project.verify(task)
    if repo.project.submit(task)["status"] == "waiting":
        repo.approve(task)
    expect(look().locator("#criteria")).to_contain_text("grep -q GREETING")
    expect(page.locator("#criteria")).not_to_contain_text("break caught")

    repo.review(task, REPORT.replace("met: true", "met: false"))
    drop(repo.store, task, channel="terminal")
    expect(look().locator("#concerns p").first).to_have_text("C1 is not met: It says hello.")
    expect(page.locator("#criteria")).to_contain_text("NOT MET")

    task = repo.planned("do", files=["README.md"], check=None)
    repo.write("README.md", "# Hello\n")
    repo.write("stray.txt", "")
    repo.project.submit(task)
    repo.approve(task)
    expect(look().locator("#concerns:not(.bad)")).to_contain_text(re.compile("Accepted at .* stray.txt"))


def test_a_change_that_the_page_has_not_heard_of_is_refused_in_the_dialog(repo, site, page):
    task = at_plan_gate(repo)
    page.route("**/tasks/*", lambda route: "if-none-match" in route.request.headers or route.continue_())
    page.goto(f"{site.url}tasks/{task}")
    press(page, "a")
    repo.replace(repo.plan_path(task), "src/greet.py", "src/**")
    repo.project.submit(task)
    press(page, "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Nothing was decided. Look at it again")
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
    assert page.locator("[data-path='src/table.py'] .add").count() == 5000
    page.locator("nav a[href='#steps']").click()
    press(page, "j", "k")
    expect(page.locator(":focus")).to_contain_text("VALUE_5000 = 5000")
    expect(page.locator(":focus")).to_be_in_viewport()
    press(page, "c", "x", "Escape", "p")
    expect(page.locator("[data-path='src/table.py'] [data-line='1']")).to_be_in_viewport()
    press(page, "s", "Control+Enter")
    expect(page.locator("#sent-back")).to_contain_text("src/table.py:5000 x")
