"""This lets `python -m udpipe_future` run the command line."""

from udpipe_future.cli.main import main

if __name__ == "__main__":
    main()
