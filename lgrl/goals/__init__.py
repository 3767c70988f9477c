"""Goal encoders, which map text to vectors, and the cosine similarity of goals."""

from lgrl.goals.cache import GoalVectors, encode_goals
from lgrl.goals.encoder import GoalEncoder
from lgrl.goals.onehot import OneHotEncoder
from lgrl.goals.sentence import SentenceEncoder
from lgrl.goals.spacy_model import SpacyEncoder
from lgrl.goals.subword import SubwordEncoder
from lgrl.goals.vectors import VectorsEncoder

__all__ = [
    "GoalEncoder",
    "GoalVectors",
    "OneHotEncoder",
    "SentenceEncoder",
    "SpacyEncoder",
    "SubwordEncoder",
    "VectorsEncoder",
    "encode_goals",
]
