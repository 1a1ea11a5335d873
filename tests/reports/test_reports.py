import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

import fewatoms
from fewatoms import reports

ODD = "<script>alert(1)</script>$x^$"


@pytest.fixture(scope="module")
def evaluated(digits):
    names = np.array([ODD, *(f"a-long-name-for-the-digit-{digit}" for digit in range(1, 10))])
    model = fewatoms.train(digits[0][:60], names[digits[1][:60]], method="src")
    return model, model.evaluate(digits[2], names[digits[3]]), names[digits[3]]


def test_the_plots_draw_scikit_learns_figures_on_the_axes_given(evaluated):
    _, result, truth = evaluated
    first, second, third = Figure().subplots(3)
    labels = [each.label for each in result.predictions]
    assert reports.plot_confusion(result, first) is first
    assert_allclose(first.images[0].get_array(), confusion_matrix(truth, labels, normalize="true"))
    found, claimed = calibration_curve(truth == labels, result.confidences, n_bins=10)
    assert_allclose(
        reports.plot_calibration(result, second).lines[1].get_data(), [100 * claimed, 100 * found]
    )
    curve = reports.plot_accuracy_by_share(result, third).lines[0].get_xydata()
    assert_allclose(curve[[0, -1], 1], [100, 100 * result.accuracy])
    assert_array_equal(result.confusion()[1], confusion_matrix(truth, labels))


@pytest.mark.parametrize("width", [360, 1200])
@pytest.mark.parametrize("kind", ["evaluation", "audit"])
def test_a_page_fits_loads_nothing_and_shows_names_as_text(browser, evaluated, digits, kind, width):
    model, result, truth = evaluated
    if kind == "audit":
        copies = np.concatenate([digits[2], digits[2][:3]])
        html = reports.audit_report(fewatoms.audit(copies, [*truth, *[ODD] * 3]))
    else:
        html = reports.evaluation_report(model, result)
    page, requests = browser.new_page(viewport={"width": width, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(html)
    assert ODD in page.inner_text("body")
    assert (page.locator("script").count(), requests) == (0, [])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(
        "document.images.length > 5 && [...document.images].every(i => i.naturalWidth)"
    )


def test_mistakes_come_most_confident_first(evaluated):
    model, result, _ = evaluated
    html, wrong = reports.evaluation_report(model, result), np.flatnonzero(~result.right)
    worst = wrong[np.argsort(-result.confidences[wrong])][:5]
    places = [html.index(f'"muted">input[{row}]</p>') for row in worst]
    assert places == sorted(places)
