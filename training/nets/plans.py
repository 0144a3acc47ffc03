"""How each tree's network is trained.

The rule must learn from evidence of images that are new to the network, as users' will be. So
besides the network that is shipped, a copy is trained without each fold that the rule uses.
"""

from training.examples import OBJECTS, PARTS, SUBJECTS
from training.nets.batches import Cropping
from training.nets.fitting import Plan, Stage

SEED = 0
PLANS = {
    "deep": Plan(
        {
            "steady": Stage(2560, without=(0, 1), is_steady=True),
            "all": Stage(5120, after="steady"),
            "without-0": Stage(1792, without=(0,), after="steady"),
            "without-1": Stage(1792, without=(1,), after="steady"),
        },
        Cropping(
            6,
            (192, 256, 320),
            (1.4, 2.1),
            {PARTS: 0.35, OBJECTS: 0.45, SUBJECTS: 0.2},
            pasted_share=0.1,
            uses=2,
        ),
        rate=0.008,
        decay=0.15,
        token_dropout=0.25,
    ),
    "tree": Plan(
        {
            "steady": Stage(8000, without=(1,), is_steady=True),
            "all": Stage(16000, after="steady", favoured=1),
            "without-1": Stage(4000, without=(1,), after="steady"),
        },
        Cropping(6, (160,), (1.55, 2.6), {PARTS: 0.4, OBJECTS: 0.6}),
        rate=0.012,
        decay=0.15,
    ),
}
