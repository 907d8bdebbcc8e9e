"""A server that wants a login, on one port with TLS and on one without. It ends with its stdin.

It writes each request to the file `heard`, and serves the folder `site`.
"""

import base64
import gzip
import http.server
import json
import os
import select
import socket
import ssl
import sys
import threading
import time
import urllib.parse
import zlib

TOKEN, PASSWORD = (os.environ[name].encode() for name in ("TOKEN", "PASSWORD"))
STORED = b"<" * 100 + TOKEN + b">" * 100


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        parts = []
        while size := int(self.rfile.readline(), 16):
            parts.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(parts)

    def reply(self, content, status=200, **fields):
        self.send_response(status)
        is_whole = isinstance(content, bytes)
        fields |= {"Content-Length": len(content)} if is_whole else {"Transfer-Encoding": "chunked"}
        for name, value in fields.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if is_whole:
            return self.wfile.write(content)
        for piece in content:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def do_GET(self):
        body, given = self.body(), self.headers["Authorization"] or ""
        login = base64.b64decode(given[6:]) if given.startswith("Basic ") else given.encode()
        with open("heard", "ab") as heard:
            line = f"{self.headers['Host']} {self.path} ".encode()
            heard.write(line + login + b" " + body.lstrip(b".") + b"\n")
        path = urllib.parse.urlsplit(self.path).path
        if special := getattr(self, "serve_" + path.split("/")[1], None):
            return special(login + body)
        if TOKEN not in login and PASSWORD not in login:
            return self.reply(b"who?\n", 401, WWW_Authenticate='Basic realm="x"')
        if not os.path.isfile(file := "site" + path.rstrip("/")):
            return self.reply(b"", 404)
        with open(file, "rb") as stored:
            content = stored.read()
        self.reply(content, Content_Type="text/html" if content[:1] == b"<" else "text/plain")

    do_POST = do_GET

    def do_CONNECT(self):
        """Plays the user's own proxy, for which every host is the port with TLS."""
        with open("heard", "a") as heard:
            print("CONNECT", self.path, file=heard)
        ends = [self.connection, socket.create_connection(secure.server_address)]
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while data := (source := select.select(ends, [], [])[0][0]).recv(65536):
            ends[source is ends[0]].sendall(data)
        self.close_connection = True

    def serve_echo(self, said):
        self.reply(said + b"\n", X_Echo=self.headers["Authorization"], X_Target=self.path)

    def serve_spellings(self, _):
        text = PASSWORD.decode()
        forms = [urllib.parse.quote(text), urllib.parse.quote_plus(text), json.dumps(text)[1:-1]]
        self.reply("\n".join([text, *forms, ""]).encode())

    def serve_base64(self, _):
        self.reply(b"".join(base64.b64encode(b"ab"[:n] + TOKEN) + b"\n" for n in range(3)))

    def serve_bytewise(self, said):
        self.reply(bytes([byte]) for byte in said + b"\n")

    def serve_gzip(self, said):
        self.reply(gzip.compress(said + b"\n", mtime=0), Content_Encoding="gzip")

    def serve_deflate(self, said):
        packed = zlib.compress(said + b"\n")
        self.reply((bytes([byte]) for byte in packed), Content_Encoding="deflate")

    def serve_brotli(self, said):
        self.reply(said, Content_Encoding="br")

    def serve_away(self, _):
        query = urllib.parse.urlsplit(self.path).query
        self.reply(b"", 302, Location=f"https://also.test:{self.server.server_port}/echo?{query}")

    def serve_stored(self, _):
        if "Range" not in self.headers:
            return self.reply(STORED)
        first, last = self.headers["Range"][6:].split("-")
        span = slice(int(first), int(last or 999) + 1) if first else slice(-int(last), None)
        part = range(len(STORED))[span]
        self.reply(STORED[span], 206, Content_Range=f"bytes {part[0]}-{part[-1]}/{len(STORED)}")

    def serve_events(self, said):
        def events():
            yield said + b"\n"
            while not os.path.exists("work/seen"):
                time.sleep(0.01)
            yield b"end\n"

        self.reply(events())

    def serve_socket(self, said):
        self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n")
        said += self.rfile.read(2)
        self.wfile.write(b"\x01\x14" + said[:20] + b"\x89\x00")
        self.wfile.write(bytes([0x80, len(said) - 20]) + said[20:])
        self.close_connection = True


class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *_):
        pass


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem", "server.key")
secure, plain = (Server(("127.0.0.1", 0), Handler) for _ in range(2))
secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
for server in secure, plain:
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(secure.server_port, plain.server_port, flush=True)
sys.stdin.read()
