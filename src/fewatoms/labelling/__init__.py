"""From a pile of photos to labels: which to ask about, the answers so far, the errors left."""

from fewatoms.labelling._errors_left import ErrorsLeft
from fewatoms.labelling._labelling import Labelling, Question, Tally
from fewatoms.labelling._results import Outputs, finish

__all__ = ["ErrorsLeft", "Labelling", "Outputs", "Question", "Tally", "finish"]
