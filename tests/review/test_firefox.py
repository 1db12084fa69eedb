"""The main path in Firefox: comment, send back, read the second round, approve ahead."""

import shutil

import pytest
from reviewing import at_plan_gate
from scratch import ROOT, lacking
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.browser


@pytest.fixture
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver") or shutil.which("geckodriver", path=ROOT / ".tools/firefox/bin")
    if not program or not driver:
        lacking("Firefox or geckodriver is missing: run .ci/install-browsers.")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # it reaches nothing but the page
    options.set_preference("network.proxy.type", 0)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_a_plan_is_sent_back_and_then_approved(repo, site, firefox):
    def find(selector, text=""):
        def found(_):
            return next((e for e in firefox.find_elements("css selector", selector) if text in e.text), None)

        return WebDriverWait(firefox, 60, 0.1, [StaleElementReferenceException]).until(found)

    def press(*keys):
        firefox.switch_to.active_element.send_keys(*keys)

    task = at_plan_gate(repo)
    firefox.get(site.url)
    find(".card.waiting").click()
    find(".bar", "The plan gate")
    press("j")
    press("c")
    press("Which users?", Keys.ESCAPE)
    press("s")
    press(Keys.CONTROL, Keys.ENTER)
    find("#notice", "Sent back, with 1 comment.")
    comment = {"place": f"{repo.plan_path(task)}:14", "text": "Which users?"}
    assert repo.project.resume(task)["rejection"]["comments"] == [comment]

    repo.replace(repo.plan_path(task), "Users asked", "Two shops asked")
    repo.project.submit(task)
    find("#since .row.add", "Two shops asked")
    find("[data-opens=approve]").click()
    find("label", "Walk away").click()
    find("[data-decides=approve]").click()
    find("#notice", "Approved through done.")
    assert repo.events(task)[-1]["through"] == "done"
