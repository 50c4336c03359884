"""``truncate`` lives below this package, with the cuts that the estimators make too."""

from skaction._prefixes import truncate as truncate
