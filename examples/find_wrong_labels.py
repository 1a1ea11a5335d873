"""Which of my labels are wrong?"""

from sklearn.datasets import load_digits

import fewatoms

digits = load_digits()
labels = digits.target.copy()
labels[[10, 500, 1200]] = 4  # They are a 0, an 8 and a 7.
for suspect in fewatoms.audit(digits.images / 16, labels).suspect_labels[:5]:
    print(f"{suspect.input} is labelled {suspect.label}, but looks like {suspect.suggested}")
