"""The commands of the offline stage. The program finds them through the entry points in `setup.cfg`."""
