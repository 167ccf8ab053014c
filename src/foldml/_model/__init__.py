"""The protocol that each model type implements, and the types that all models share."""
