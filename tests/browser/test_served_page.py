"""The page that `online-lda serve` shows, while its server and its model change."""

import signal

from playwright.sync_api import expect

from online_lda import OnlineLDA
from scripts.free_port import free_port
from tests.browser.pages import HOSTILE, expect_topic, rename
from tests.changes import change, five_topics
from tests.corpus import WORDS, planted_texts
from tests.processes import COMMAND, background, serving, wait_for

SMALL_LAPTOP = {"viewport": {"width": 1366, "height": 650}}


def after_polling(page, selector, text):
    """Waits for a text, without waiting for the page's next poll."""

    def has_text():
        page.clock.fast_forward(1000)
        return text in page.locator(selector).text_content()

    wait_for(has_text)


def test_the_page_asks_for_the_token_and_scores_text_through_outages(visit, model):
    lda, (astro, bake, *_) = five_topics()
    lda.save(model)
    port, labels = free_port(), lda.model.labels
    command = *COMMAND, "serve", model, "--port", port, "--token", "open-sesame"
    with background(*command) as server:
        wait_for(lambda: "serving at" in server.log())
        page = visit(f"http://127.0.0.1:{port}", has_clock=True, **SMALL_LAPTOP)
        verdict = page.locator("#verdict")
        page.locator("#token").fill("open-sesame")
        page.keyboard.press("Enter")
        after_polling(page, "#facts", "snapshot 1")
        page.locator("#text").fill("Bakeaa zebra quokka")
        expect(verdict).to_contain_text("knows 1 of 3 words")
        expect(verdict).to_contain_text("little to go on")
        verdict.locator("button").first.click()
        expect_topic(page, bake)
        page.locator("#text").fill(" ".join(WORDS))
        expect(verdict).to_contain_text("knows 200 of 200 words")
        assert page.locator("#map").bounding_box()["height"] >= 300
        expect(page.locator("#map")).to_be_in_viewport(ratio=0.9)

    page.locator("#text").fill("astroaa astroab")
    expect(verdict).to_contain_text("does not answer")
    with background(*command) as server:
        after_polling(page, "#verdict", labels[astro])

        server.send_signal(signal.SIGSTOP)
        page.locator("#text").fill("bakeaa bakeab")
        expect(verdict).to_have_text("Scoring…")
        after_polling(page, "#verdict", "does not answer")
        after_polling(page, "#notice", "does not answer")
        server.send_signal(signal.SIGCONT)
        after_polling(page, "#verdict", labels[bake])
        expect(page.locator("#notice")).to_be_hidden()

        (model / "labels.csv").write_text(f"topic,generation,label\n{bake},0,{HOSTILE}")
        after_polling(page, "#name", HOSTILE)
        expect(verdict).to_contain_text(HOSTILE)
        assert page.locator("img").count() == 0


def test_new_snapshots_keep_the_focus_and_tell_when_the_subject_changes(visit, model):
    lda, (astro, bake, cargo, dance, _) = five_topics()
    lda.save(model)
    with serving(model) as url:
        page = visit(f"{url}/#topic-{bake}", has_clock=True)
        after_polling(page, "#facts", "snapshot 1")
        notice = page.locator("#changed")
        (chart := page.get_by_role("slider", name="Share of the stream")).press("Home")
        point = chart.get_attribute("aria-valuetext")
        lda.save(model)
        after_polling(page, "#facts", "snapshot 2")
        expect(chart).to_be_focused()
        expect(chart).to_have_attribute("aria-valuetext", point)
        expect(notice).to_be_hidden()
        expect(page.locator("#changes")).to_be_hidden()

        rename(page, bake, "Baking")
        (row := page.locator(f"[data-topic='{dance}']")).focus()
        change(lda, remove=bake, split=(astro, WORDS[20:40]), is_edit=False).save(model)
        after_polling(page, "#facts", "snapshot 3")
        expect(row).to_be_focused()
        expect(notice).to_contain_text(f"Topic {bake} was “Baking”. Its id now has another subject")
        expect(page.locator("#name")).to_have_text(lda.model.labels[bake])

        row.click()
        expect(notice).to_be_hidden()
        page.locator("#words button").first.focus()
        change(lda, merge=(dance, astro), drop=cargo).save(model)
        after_polling(page, "#changed", f"Topic {dance} was merged into")
        expect_topic(page, astro)
        expect(page.locator("#words :focus")).to_have_count(1)
        expect(page.locator("#map g")).to_have_count(3)
        expect(page.locator("#origin")).to_contain_text(f"Topic {dance} was merged into")
        page.locator("#origin button", has_text=lda.model.labels[bake]).click()
        expect_topic(page, bake)
        page.locator("#changes summary").click()
        expect(page.get_by_text(f"Topic {cargo} was dropped by an edit")).to_be_visible()

        OnlineLDA(5, seed=1).fit(planted_texts(1500)).save(model)
        after_polling(page, "#changed", "The model has been replaced")
        page.close()
