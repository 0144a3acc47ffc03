from .core.errors import FcrError as FcrError
from .files.datasets.labels import read_labels as read_labels
from .files.images.opening import read_image as read_image
from .methods.hierarchy.tree import Tree as Tree
from .run.library import fuse as fuse
from .run.library import segment as segment
from .run.library import segment_tree as segment_tree
from .run.scores import FolderScores as FolderScores
from .run.scores import Scores as Scores
from .run.scores import evaluate as evaluate
from .run.scores import evaluate_folder as evaluate_folder
from .views.library import cutout as cutout
from .views.library import mean_colours as mean_colours
from .views.library import overlay as overlay
from .views.library import polygons as polygons
from .views.library import region_table as region_table

__version__: str
