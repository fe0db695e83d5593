"""Finding and choosing a topic: by link, Back, search and keyboard."""

import re

from playwright.sync_api import expect

from tests.browser.pages import PHONE, expect_topic


def next_topic(page, earlier):
    """The topic in the address, which Playwright hears of a little after a click or a tap."""
    expect(page).not_to_have_url(re.compile(f"#topic-{earlier}$"))
    return page.url.rpartition("-")[2]


def test_back_returns_to_the_linked_topic_and_a_missing_one_gets_a_notice(visit, large_report):
    page = visit(f"{large_report}#topic-24")
    expect_topic(page, 24)
    page.locator("#nearest button").first.click()
    other = next_topic(page, 24)
    page.locator("#list [aria-current=true]").click()  # the same topic again is no new entry
    page.go_back()
    expect_topic(page, 24)
    page.go_forward()
    expect_topic(page, other)
    expect(page.locator("#changed")).to_be_hidden()

    for missing in "999", "constructor":
        page.goto(f"{large_report}#topic-{missing}")
        expect(page.locator("#changed")).to_contain_text(f"This model has no topic {missing}.")
    page.locator("#nearest button").first.click()
    expect(page.locator("#changed")).to_be_hidden()


def test_on_a_phone_each_back_undoes_one_step(visit, large_report):
    page = visit(f"{large_report}#topic-24", **PHONE)
    page.locator("#nearest button").first.tap()
    other = next_topic(page, 24)
    page.locator("#close").tap()
    expect(page.locator("#detail")).to_be_hidden()
    for topic in other, 24:
        page.go_back()
        expect(page.locator("#detail")).to_be_visible()
        expect_topic(page, topic)
    page.goto(f"{large_report}#topic-999")
    expect(page.locator("#changed")).to_be_in_viewport()


def test_a_chosen_topic_comes_into_view_on_a_zoomed_map_and_in_the_list(visit, large_report):
    page = visit(large_report)
    page.get_by_role("button", name="all 500").click()
    for _ in range(5):
        page.locator("#zoom-in").click()
    page.locator("#search").fill("M&A")  # which hides the linked topics' rows

    def by_link(topic):
        page.goto(f"{large_report}#topic-{topic}")

    def by_list(topic):
        page.locator(f"[data-topic='{topic}']").click()

    for topic, choose in (100, by_link), (200, by_link), (300, by_list), (400, by_list):
        choose(topic)
        expect_topic(page, topic)
        expect(page.locator("#map .chosen circle")).to_be_in_viewport(ratio=0.9)
        expect(page.locator("#list [aria-current=true]")).to_be_in_viewport(ratio=0.9)
    assert page.locator("#map g").count() < 100


def test_exact_ids_and_labels_are_found_first(visit, large_report):
    page = visit(large_report)
    for query, first in [
        ("24", [24, 11]),
        ("#24", [24]),
        ("Topic 24", [24]),
        ("m&a", [7, 8]),
        ("opec", [9]),
        ("gas", [9]),
        ("umour", [8]),
        ("deals rumours", [8]),
        ("石油", [10]),
    ]:
        page.locator("#search").fill(query)
        found = page.locator("#list .id").all_text_contents()
        assert found[: len(first)] == [*map(str, first)], query


def test_the_keyboard_crosses_500_topics_in_a_few_keys(visit, large_report):
    page = visit(large_report)
    page.get_by_role("button", name="all 500").press("Enter")
    rows, press = page.locator("#list button"), page.keyboard.press
    page.locator("#search").press("ArrowDown")
    for key, row in ("ArrowDown", 1), ("PageDown", 11), ("End", 499), ("ArrowUp", 498):
        press(key)
        expect(rows.nth(row)).to_be_focused()
    press("Enter")
    expect_topic(page, rows.nth(498).get_attribute("data-topic"))
    stops = []
    for _ in range(4):
        press("Tab")
        stops.append(page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.id"))
    assert stops == ["Zoom out", "Zoom in", "Learning curve", "rename"]

    chart, caption = page.get_by_role("slider", name="Share of the stream"), page.locator("#time p")
    expect(caption).to_contain_text("when 1,500 documents")
    chart.press("ArrowLeft")
    expect(caption).to_contain_text("when 1,024 documents")
    expect(chart).to_have_attribute("aria-valuetext", caption.inner_text())
    page.locator("#words button").first.press("ArrowDown")
    expect(page.locator("#words button").nth(1)).to_be_focused()
