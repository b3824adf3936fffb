"""A built-in model, its defences and a policy for newcomers, as a recipe."""
