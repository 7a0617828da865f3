"""UDPipe's REST service, and a page to try it."""
