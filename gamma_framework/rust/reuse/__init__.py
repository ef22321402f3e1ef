"""`--incremental verdicts`: what each verdict rested on, and whether any of that has changed."""
