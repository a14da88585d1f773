"""The first layer: turns bytes into records, whatever the file holds. Its kind is told by its content."""
