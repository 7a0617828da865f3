"""UDPipe's REST service, and a web page to try it.

A request passes through these modules in order:

1. `access` refuses it if another website has sent it.
2. `app` chooses the handler of its path, and `exchange` runs that handler while the client stays connected.
3. `parameters` decodes it, and `processing` finds its model in the `catalogue` and reads its sentences.
4. `batcher` annotates those together with the sentences of other requests.
5. `protocol_formats` and `replies` write the answer.
"""
