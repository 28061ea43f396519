from .anytime import (
    Watch as Watch,
    bounds as bounds,
    check_accuracy as check_accuracy,
    quick_bounds as quick_bounds,
    refinement_of as refinement_of,
    shortfall as shortfall,
    with_bounds as with_bounds,
)
from .confidence import bernstein_radius as bernstein_radius, share_of_look as share_of_look
from .refinement import Refinement as Refinement
from .results import Bounds as Bounds, BoundsError as BoundsError, interval_text as interval_text
from .worlds import (
    WORLDS_A_WORD as WORLDS_A_WORD,
    RareConditions as RareConditions,
    Words as Words,
    WorldSampler as WorldSampler,
    words_of as words_of,
)
