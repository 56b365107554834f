import pytest
from browser import chromium, watched_page
from fastapi.responses import HTMLResponse

MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, clinic):
    clinic.register_people()
    clinic.share(epsilon=2, purposes=["audit", MARKUP])
    clinic.ask(analyst="ana", epsilon="0.25", purpose=MARKUP, where=[f"ward={MARKUP}"])
    with clinic.serving() as address, watched_page(browser) as (page, incidents):

        def sign_in(token):
            page.goto(address)
            page.get_by_label("token").fill(token)
            press(page, "Sign in")
            return page

        yield sign_in
    assert incidents == []


def press(page, label, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=label, exact=True).click()


def test_the_steward_sees_budgets_and_use_as_text(visit, clinic):
    assert "unknown" in visit("wrong").get_by_role("alert").inner_text()
    page = visit(clinic.token("steward"))
    assert page.get_by_role("row").filter(has_text="ana").first.inner_text().split()[:4] == ["ana", "2", "0.25", "1.75"]
    assert page.inner_text("#uses").count(MARKUP) == 2
    assert page.locator("img, script").count() == 0
    assert page.evaluate("[document.cookie, getComputedStyle(document.body).maxWidth]") == ["", "960px"]
    address = page.url
    press(page, "Sign out")
    page.goto(address)
    assert page.url.endswith("/sign-in")


def test_a_person_sees_use_withdraws_and_is_erased(visit, clinic):
    page = visit(clinic.token("subject"))
    assert page.locator("#uses td").all_inner_texts()[1:] == [
        "ana",
        MARKUP,
        "visits",
        "The number of cases",
        "0.25",
        "No",
    ]
    assert page.locator("img, script").count() == 0
    press(page, "Withdraw", page.locator("#consents tr", has_text="onerror"))
    assert (clinic.count(purpose=MARKUP), clinic.count()) == (28, 30)
    press(page, "Withdraw from all")
    assert clinic.count() == 28
    page.get_by_role("checkbox").check()
    press(page, "Erase my data")
    assert clinic.notice("patient-03").erasure.hash in page.inner_text("main")


def test_a_form_on_another_site_changes_nothing(visit, clinic):
    page = visit(clinic.token("subject"))
    form = page.locator("form[action='/me/erasure']").evaluate("form => form.outerHTML")
    form = form.replace("/me/erasure", f"{page.url}/erasure")
    # Another port is the same site to cookies, and this copy of the form even has the right seal.
    with clinic.serving(add_routes=lambda app: app.add_route("/copy", lambda _: HTMLResponse(form))) as elsewhere:
        page.goto(f"{elsewhere}/copy")
    page.get_by_role("checkbox").check()
    press(page, "Erase my data")
    assert "did not come from" in page.get_by_role("alert").inner_text()
    assert clinic.notice("patient-03").erasure is None
