from ._active import mark_active as mark_active
from ._future import NextObject as NextObject
from ._gtf import Explanation as Explanation
from ._gtf import GTFClassifier as GTFClassifier
from ._wordnet import find_synset as find_synset
from ._wordnet import label_similarity as label_similarity
