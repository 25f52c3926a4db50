"""Asks a language server for completions, as an editor does.

complete.py SCRIPT COMMAND...: for each line of SCRIPT that ends in `.` or `:`, prints the names offered there.
The script's folder is the workspace.
"""

import json
import pathlib
import subprocess
import sys
import time

script = pathlib.Path(sys.argv[1]).resolve()
server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()


def ask(method, **params):
    send(id=1, method=method, params=params)
    while True:
        size = int(server.stdout.readline().split(b":")[1])
        server.stdout.readline()
        message = json.loads(server.stdout.read(size))
        if "method" not in message:
            return message.get("result")


def names_after(text):
    lines = text.split("\n")
    document = {"uri": script.as_uri(), "languageId": "lua", "version": 1, "text": text}
    send(method="textDocument/didOpen", params={"textDocument": document})
    position = {"line": len(lines) - 1, "character": len(lines[-1])}
    # While the workspace loads, the only item is one that says so.
    for _ in range(600):
        items = (ask("textDocument/completion", textDocument=document, position=position) or {}).get("items", [])
        if len(items) > 1:
            break
        time.sleep(0.1)
    send(method="textDocument/didClose", params={"textDocument": document})
    return sorted({item["label"].split("(")[0] for item in items})


try:
    ask("initialize", rootUri=script.parent.as_uri(), capabilities={})
    send(method="initialized", params={})
    before = ""
    for line in script.read_text().splitlines():
        if line.endswith((".", ":")):
            print(*names_after(before + line))
        else:
            before += line + "\n"
finally:
    server.kill()
