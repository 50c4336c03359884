from skaction._prefixes import truncate as truncate
