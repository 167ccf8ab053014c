"""Results, messages, folds, array types and text formatting, which every layer uses."""
