"""The arguments of the commands that have commands of their own. Like `main`, they import nothing until they run."""
