"""Why did the model get that one wrong? Writes why.png and report.html."""

from pathlib import Path

from sklearn.datasets import load_digits

import fewatoms
from fewatoms import reports

digits = load_digits()
images, labels = digits.images / 16, digits.target
model = fewatoms.train(images[:100], labels[:100], method="src")
result = model.evaluate(images[100:], labels[100:])
Path("report.html").write_text(reports.evaluation_report(model, result), "utf-8")

worst = (result.confidences * ~result.right).argmax()
explanation = model.explain(result.dataset.samples[worst])
reports.save_plot(reports.draw_explanation(explanation), Path("why.png"))
print(f"A {result.dataset.labels[worst]}, taken for a {explanation.prediction.label} because of:")
for example in explanation.leaders[0].examples:
    print(f"  {example.name}, with weight {example.weight:+.2f}")
