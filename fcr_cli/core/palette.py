"""The colours in which pictures show a segmentation."""

LINE = (255, 230, 0)
LEFT_OUT = (128, 128, 128)
