"""Everything that faces a course site: downloads, class lists, gradebooks and uploads."""
