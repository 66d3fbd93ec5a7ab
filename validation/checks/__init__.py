"""Each module's `judge` takes both engines' results and two panels to draw in, and returns findings by table."""
