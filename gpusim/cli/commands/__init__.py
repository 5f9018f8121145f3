"""One module for each command. The `register(app)` of every module here is called at start-up."""
