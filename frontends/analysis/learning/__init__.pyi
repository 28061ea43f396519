from .examples import Examples as Examples
from .labels import Labels as Labels
from .parameters import FIXED as FIXED, Parameters as Parameters
from .results import Learned as Learned
from .settings import Settings as Settings
from .training import learn as learn, learn_parameters as learn_parameters, training_data as training_data
