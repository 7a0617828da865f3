"""The commands of the offline stage, which the program finds through entry points."""
