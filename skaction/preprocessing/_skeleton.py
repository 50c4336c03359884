"""``Skeleton`` lives below this package, where the readers can import it too."""

from skaction._skeleton import Skeleton as Skeleton
