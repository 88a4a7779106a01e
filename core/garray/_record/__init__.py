"""Record: layouts, recipes, and the tape of each device, which takes instructions and says when they have to run."""
