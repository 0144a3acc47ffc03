"""How each tree's network is trained.

The rule must be judged on images that are new to the network, as users' will be. So
besides the network that is shipped, a copy is trained without the held-out images.
"""

from training.cutting.fitting import DecoderPlan
from training.examples import OBJECTS, PARTS, SUBJECTS
from training.nets.batches import Cropping
from training.nets.fitting import Plan, Stage

SEED = 0
PLANS = {
    "deep": Plan(
        {
            "steady": Stage(2880, held_out=0, is_steady=True),
            "all": Stage(3456, held_out=1.5, after="steady"),
            "held-out": Stage(768, held_out=0, after="steady"),
        },
        Cropping(
            4,
            (192, 224, 288),
            (1.5, 2.2),
            {PARTS: 0.4, OBJECTS: 0.45, SUBJECTS: 0.15},
            pasted_share=0.1,
            uses=3,
        ),
        rate=0.007,
        token_dropout=0.25,
    ),
    "tree": Plan(
        {
            "steady": Stage(8000, held_out=0, is_steady=True),
            "all": Stage(16000, held_out=1.5, after="steady"),
            "held-out": Stage(4000, held_out=0, after="steady"),
        },
        Cropping(6, (160,), (1.55, 2.6), {PARTS: 0.4, OBJECTS: 0.6}),
        rate=0.012,
    ),
}
DECODER_PLANS = {
    "deep": DecoderPlan(steps=12000, width=128, scenes=9500),
    "tree": DecoderPlan(steps=5000, width=96, scenes=None),
}
MATTING_STEPS = 7000
