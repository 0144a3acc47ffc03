"""How each tree's network is trained.

The rule must learn from evidence of images that are new to the network, as users' will be. So
besides the network that is shipped, a copy is trained without each fold that the rule uses.
"""

from training.examples import OBJECTS, PARTS
from training.nets.batches import Cropping
from training.nets.fitting import Plan, Stage

SEED = 0
PLANS = {
    "tree": Plan(
        {
            "steady": Stage(8000, without=1, is_steady=True),
            "without-1": Stage(4000, without=1, after="steady"),
            "all": Stage(16000, after="steady", favoured=1),
        },
        Cropping(6, (160,), (1.55, 2.6), {PARTS: 0.4, OBJECTS: 0.6}),
        rate=0.012,
        decay=0.15,
    ),
    "deep": Plan(
        {
            "without-0": Stage(3000, without=0),
            "without-1": Stage(3000, without=1),
            "all": Stage(4000),
        },
        Cropping(32, (192, 256, 320), (1.4, 2.1), {PARTS: 0.35, OBJECTS: 0.65}, 0.1),
        rate=0.003,
        token_dropout=0.3,
    ),
}
