from .classifier import NameClassifier as NameClassifier
from .gender import guess_gender as guess_gender
from .transformer import NameFeatures as NameFeatures
