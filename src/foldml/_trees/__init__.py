"""What the tree families share: the node types, the packed format, traversal, serialization and the growers."""
