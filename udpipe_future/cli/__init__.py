"""The `udpipe-future` program: one file per command."""
