from .classifier import NameClassifier as NameClassifier
from .features import NameFeatures as NameFeatures
from .gender import guess_gender as guess_gender
