"""Compatibility with the two original programs: importing their models, and accepting their command lines.

UDPipe-Future is the code of the paper. UDPipe 2 is the released system that grew out of it.
"""
