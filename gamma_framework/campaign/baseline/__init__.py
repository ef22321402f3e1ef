"""From a population to a docket: the schema is built, and its tests are green and mapped."""
