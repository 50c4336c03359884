from skaction._skeleton import Skeleton as Skeleton
