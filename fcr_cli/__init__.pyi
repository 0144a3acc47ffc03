from .api.classes import Classes as Classes
from .api.classes import learn as learn
from .api.classes import read_classes as read_classes
from .api.reading import read_image as read_image
from .api.reading import read_labels as read_labels
from .api.scores import FolderScores as FolderScores
from .api.scores import Scores as Scores
from .api.scores import evaluate as evaluate
from .api.scores import evaluate_folder as evaluate_folder
from .api.segmenting import fuse as fuse
from .api.segmenting import segment as segment
from .api.segmenting import segment_tree as segment_tree
from .api.segmenting import select as select
from .api.views import cutout as cutout
from .api.views import matte as matte
from .api.views import mean_colours as mean_colours
from .api.views import overlay as overlay
from .api.views import polygons as polygons
from .api.views import region_table as region_table
from .core.errors import FcrError as FcrError
from .methods.hierarchy.tree import Tree as Tree

__version__: str
